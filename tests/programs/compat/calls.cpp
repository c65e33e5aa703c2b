// The same as C++, with the spellings that only it has.
#include "calls.c"
#include "other.c"

CASE(spellings) {
  __init_diomp_target(1);
  double x = RANK;
  ompx_barrier(nullptr);
  omp_allreduce(&x, &x, 1, omp_dt_t::omp_double, omp_op_t::omp_op_add, nullptr);
  ompx_dallreduce(&x, &x, 1, omp_device_dt_t::ompx_d_float64, omp_red_op_t::ompx_d_prod, 0, 0);
  diomp_barrier(nullptr);
  CHECK(x, 27);
}
