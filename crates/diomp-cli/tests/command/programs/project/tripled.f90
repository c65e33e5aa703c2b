function tripled_on_device(value) result(tripled) bind(c)
  use iso_c_binding
  use omp_lib
  integer(c_int), value :: value
  integer(c_int) :: tripled
  character(8) :: text
  integer :: i
  tripled = 0
  !$omp target teams distribute parallel do map(tofrom: tripled) reduction(+: tripled)
  do i = 1, 3
    tripled = tripled + merge(-100, value, logical(omp_is_initial_device()))
  end do
  ! Whichever compiler links the program must add Fortran's own library.
  write (text, '(i8)') tripled
  read (text, *) tripled
end function
