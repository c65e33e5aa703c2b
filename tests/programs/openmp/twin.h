/* A region and a variable that have the same symbols in every binary that includes this. */
#pragma omp declare target
inline int counter = 0;
#pragma omp end declare target

template <class T> __attribute__((noinline)) T count() {
  T result;
#pragma omp target map(from : result)
  result = ++counter;
  return result;
}
