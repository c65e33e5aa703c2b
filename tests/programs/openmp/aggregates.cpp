// Struct members, pointer attachment, classes, lambdas and mappers.
#include "../cases.h"
#include "../device_copy.h"
#include <initializer_list>
#include <stdint.h>

struct Record {
  int first;
  int items[4];
  double weight;
  int last;
};

struct Span {
  int count;
  int *data;
};

struct Outer {
  int tag;
  Span *span;
};

CASE(members_move_by_their_own_map_types) {
  Record r = {1, {2, 3, 4, 5}, 6, 7};
#pragma omp target map(to : r.first) map(tofrom : r.items[1 : 2]) map(from : r.last)
  {
    r.last = r.first + r.items[1];
    r.items[2] = r.first = 50;
  }
  EXPECT(r.first, 1);
  EXPECT(r.items[2], 50);
  EXPECT(r.items[3], 5);
  EXPECT(r.weight, 6);
  EXPECT(r.last, 4);
  EXPECT(present(&r.first), 0);
}

CASE(members_keep_their_alignment) {
  alignas(16) Record r = {};
  uintptr_t at = 1;
#pragma omp target map(r.items[0 : 1], r.weight) map(from : at)
  at = (uintptr_t)&r.weight + r.items[0];
  EXPECT(at % alignof(double), 0);
}

CASE(members_share_one_count) {
  Record r = {1, {}, 0, 2};
#pragma omp target enter data map(to : r.first, r.last)
  r.first = 10;
#pragma omp target map(tofrom : r.first, r.last)
  r.last += r.first;
  EXPECT(r.last, 2);
#pragma omp target exit data map(from : r.first, r.last)
  EXPECT(r.first, 1);
  EXPECT(r.last, 3);
  EXPECT(present(&r.last), 0);
}

CASE(a_member_pointer_is_attached) {
  int a[4] = {1, 2, 3, 4};
  Span s = {4, a};
#pragma omp target map(tofrom : s, s.data[1 : 3])
  s.data[3] += s.count++;
  EXPECT(a[3], 8);
  EXPECT(s.count, 5);
  EXPECT(s.data == a, 1);
  EXPECT(present(&a[1]) + present(&s), 0);
}

CASE(nested_pointers_are_attached) {
  int a[4] = {1, 2, 3, 4};
  Span s = {4, a};
  Outer o = {10, &s};
#pragma omp target map(tofrom : o, o.span[0 : 1], o.span->data[0 : 4])
  o.span->data[2] += o.tag + o.span->count;
  EXPECT(a[2], 17);
  EXPECT(o.span == &s && s.data == a, 1);
}

CASE(copies_preserve_attached_pointers_on_both_sides) {
  int a[4] = {1};
  Span s = {4, a};
#pragma omp target enter data map(to : s)
#pragma omp target enter data map(to : s.data[0 : 4])
#pragma omp target update from(s)
  EXPECT(s.data == a, 1);
  s.count = 7;
#pragma omp target update to(s)
#pragma omp target
  s.data[0] += s.count;
// Stock LLVM 19 lets `always` overwrite the device's pointer.
#if !defined(STOCK) || __clang_major__ > 19
#pragma omp target map(always, tofrom : s)
#else
#pragma omp target
#endif
  s.data[0] *= 2;
  EXPECT(s.data == a, 1);
  EXPECT(a[0], 1);
#pragma omp target exit data map(from : s.data[0 : 4])
#pragma omp target exit data map(from : s)
  EXPECT(a[0], 16);
  EXPECT(s.data == a, 1);
}

#ifndef STOCK
// Stock puts the first attachment's value back into the host's pointer.
CASE(a_pointer_is_attached_again) {
  int a[2] = {1}, b[2] = {2};
  Span s = {2, a};
#pragma omp target enter data map(to : s)
  for (int *data : {a, b, a}) {
    s.data = data;
#pragma omp target enter data map(to : s.data[0 : 2])
#pragma omp target
    s.data[0] *= 10;
#pragma omp target exit data map(from : s.data[0 : 2])
  }
#pragma omp target exit data map(from : s)
  EXPECT(a[0], 100);
  EXPECT(b[0], 20);
  EXPECT(s.data == a, 1);
}
#endif

CASE(pointers_that_a_kernel_swapped_stay_swapped) {
  int a[2] = {1}, b[2] = {2}, seen = 0;
  struct {
    int *front, *back;
  } s = {a, b};
#pragma omp target enter data map(to : s, s.front[0 : 2], s.back[0 : 2])
#pragma omp target
  {
    int *front = s.front;
    s.front = s.back;
    s.back = front;
  }
#pragma omp target map(s.front[0 : 2], s.back[0 : 2]) map(from : seen)
  seen = s.front[0];
  EXPECT(seen, 2);
}

CASE(an_array_of_pointers) {
  int storage[3][2] = {{1}, {2}, {3}}, *table[3] = {storage[0], storage[1], storage[2]};
  int **rows = table;
#pragma omp target enter data map(to : rows[0 : 3])
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : rows[i][0 : 2])
  }
#pragma omp target
  for (int i = 0; i < 3; i++) rows[i][1] = 10 * rows[i][0];
  EXPECT(storage[2][1], 0);
  for (int i = 0; i < 3; i++) {
#pragma omp target exit data map(from : rows[i][0 : 2])
  }
#pragma omp target exit data map(from : rows[0 : 3])
  for (int i = 0; i < 3; i++) EXPECT(rows[i] == storage[i] && rows[i][1] == 10 * (i + 1), 1);
}

class Accumulator {
  int step = 3, values[2] = {1, 2};
  int *data = new int[2]{10, 20};

public:
  ~Accumulator() { delete[] data; }
  int add() {
#pragma omp target map(tofrom : values, data[0 : 2]) map(to : step)
    data[1] += values[1] += step;
    return data[1];
  }
  void *device_data() {
    void *seen = nullptr;
#pragma omp target data map(to : data[0 : 2])
    {
      void *copy = omp_get_mapped_ptr(data, 0);
#pragma omp target data use_device_ptr(data)
      seen = data == copy ? copy : nullptr;
    }
    return seen;
  }
};

CASE(members_of_this) {
  Accumulator accumulator;
  EXPECT(accumulator.add(), 25);
  EXPECT(accumulator.add(), 33);
  EXPECT(accumulator.device_data() != nullptr, 1);
}

CASE(references) {
  int x = 1, a[2] = {1, 2}, *p = a;
  int &to_x = x, *&to_p = p;
#pragma omp target map(tofrom : to_x, to_p[0 : 2])
  to_p[1] += ++to_x;
  EXPECT(x, 2);
  EXPECT(a[1], 4);
  EXPECT(p == a, 1);
}

template <class Body> static void device_for(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) body(i);
}

CASE(a_lambda_captures_a_pointer) {
  int a[8] = {0}, *p = a, scale = 3;
#pragma omp target data map(tofrom : a)
  {
    device_for(8, [=](int i) { p[i] = scale * i; });
    EXPECT(a[7], 0);
  }
  EXPECT(a[7], 21);
}

CASE(a_lambda_captures_references) {
  int a[8] = {0}, scale = 3;
  auto body = [&](int i) { a[i] = scale * i; };
#pragma omp target data map(tofrom : a) map(to : scale)
  {
    scale = 100;
    device_for(8, body);
    EXPECT(a[7], 0);
  }
  EXPECT(a[7], 21);
  body(1);
  EXPECT(a[1], 100);
}

// Stock never unmaps a struct that it mapped through a mapper, so presence is not compared.
struct Vector {
  int count;
  int *data;
};
#pragma omp declare mapper(Vector v) map(v, v.data[0 : v.count])
#pragma omp declare mapper(head : Vector v) map(v.count, v.data[0 : 1])

struct Pair {
  int tag;
  Vector left, right;
};
#pragma omp declare mapper(Pair p) map(p.tag, p.left, p.right)

CASE(a_default_mapper) {
  int a[4] = {1, 2, 3, 4};
  Vector v = {4, a};
#pragma omp target map(tofrom : v)
  v.data[3] += v.count;
  EXPECT(a[3], 8);
  EXPECT(v.data == a, 1);
  CHECK_UNLESS_STOCK(present(a) + present(&v), 0);
}

CASE(a_mapper_takes_the_map_type_of_its_clause) {
  int a[4] = {1, 2, 3, 4};
  Vector v = {4, a};
#pragma omp target map(to : v)
  v.data[3] = v.count = 0;
  EXPECT(a[3], 4);
  EXPECT(v.count, 4);
}

CASE(a_named_mapper) {
  int a[4] = {1, 2, 3, 4};
  Vector v = {4, a};
#pragma omp target data map(mapper(head), to : v)
  {
    EXPECT(device_value(&a[0]), 1);
    EXPECT(device_value(&a[2]), ABSENT);
  }
  EXPECT(v.data == a, 1);
  CHECK_UNLESS_STOCK(present(a) + present(&v), 0);
}

CASE(nested_mappers) {
  int a[2] = {1, 2}, b[3] = {3, 4, 5};
  Pair p = {10, {2, a}, {3, b}};
#pragma omp target map(tofrom : p)
  p.left.data[1] += p.right.data[2] += p.tag++;
  EXPECT(a[1], 17);
  EXPECT(b[2], 15);
  EXPECT(p.tag, 11);
  EXPECT(p.left.data == a && p.right.data == b, 1);
  CHECK_UNLESS_STOCK(present(a) + present(b) + present(&p), 0);
}

CASE(a_mapper_over_an_array) {
  enum { COUNT = 300 };
  static int storage[COUNT][4];
  Vector vectors[COUNT], *v = vectors;
  for (int i = 0; i < COUNT; i++) v[i] = {2, storage[i]};
#pragma omp target map(tofrom : v[1 : COUNT - 1])
  for (int i = 1; i < COUNT; i++) v[i].data[1] = i * v[i].count;
  for (int i = 0; i < COUNT; i++) {
    CHECK(storage[i][1], 2 * i);
    CHECK(v[i].data == storage[i], 1);
    CHECK_UNLESS_STOCK(present(storage[i]) + present(&v[i]), 0);
  }
  EXPECT(storage[COUNT - 1][1], 2 * (COUNT - 1));
}

// Stock LLVM 19 lets the update overwrite the device's pointer.
#if !defined(STOCK) || __clang_major__ > 19
CASE(mappers_in_enter_update_and_exit) {
  int a[2] = {1, 2};
  Vector v = {2, a};
#pragma omp target enter data map(to : v)
  a[1] = 20;
#pragma omp target update to(v)
  EXPECT(device_value(&a[1]), 20);
#pragma omp target
  v.data[0] = v.data[1] = 30;
  EXPECT(a[0], 1);
#pragma omp target update from(mapper(head) : v)
  EXPECT(a[0], 30);
  EXPECT(a[1], 20);
  EXPECT(v.data == a, 1);
#pragma omp target exit data map(delete : v)
  EXPECT(a[1], 20);
  CHECK_UNLESS_STOCK(present(a) + present(&v), 0);
}
#endif
