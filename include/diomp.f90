! diomp: the Fortran module for <diomp.h>.
! SPDX-License-Identifier: MIT OR Apache-2.0
module diomp
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: OMPX_MAX_DIMENSIONS = 8

  type, bind(c) :: ompx_meta_t
    integer(c_size_t) :: bytes = 0
    integer(c_long) :: width = 0, height = 0, channels = 0, dimensions = 0
    integer(c_long) :: shape(OMPX_MAX_DIMENSIONS) = 0
    integer(c_long) :: records = 0, quality = 0
  end type

  interface
    integer(c_int) function omp_get_rank_num() bind(c)
      import
    end function
    integer(c_int) function omp_get_num_ranks() bind(c)
      import
    end function
  end interface
end module
