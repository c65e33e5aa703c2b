! diomp: what translated directives call. Programs do not use these names themselves.
! SPDX-License-Identifier: MIT OR Apache-2.0
!
! Each call is about the innermost directive that its thread has begun. A failure ends the job.
module ompx_translated
  use, intrinsic :: iso_c_binding, only: c_bool, c_int, c_int8_t, c_intptr_t, c_ptr, c_size_t, &
    ompx_f_pointer => c_f_pointer
  implicit none
  private :: c_bool, c_int, c_int8_t, c_intptr_t, c_ptr, c_size_t

  ! These are as in acc.h and translated.h.
  integer(c_int), parameter :: ompx_acc_enter = 0, ompx_acc_exit = 1, ompx_acc_update = 2, &
    ompx_acc_region = 3
  integer(c_int), parameter :: ompx_acc_alloc = 0, ompx_acc_to = 1, ompx_acc_from = 2, &
    ompx_acc_present = 4, ompx_acc_finalize = 8, ompx_acc_zero = 16, ompx_acc_no_create = 32, &
    ompx_acc_implicit = 128
  integer(c_int), parameter :: ompx_acc_init = 0, ompx_acc_shutdown = 1, ompx_acc_set = 2
  integer(c_int), parameter :: ompx_io_load = 1, ompx_io_store = 2, ompx_io_host = 4, &
    ompx_io_hostonly = 8, ompx_io_offset = 16, ompx_io_whole = 32

  ! OpenACC. The calls come in this order. A `type(*)` number is an integer of any kind.
  interface
    subroutine ompx_acc_begin(verb, file, line) bind(c, name="__diomp_acc_begin")
      import
      integer(c_int), value :: verb, line
      character(*), intent(in) :: file
    end subroutine
    subroutine ompx_acc_async(queue) bind(c, name="__diomp_acc_async")
      type(*), optional, intent(in) :: queue(..)
    end subroutine
    subroutine ompx_acc_wait(queue, device) bind(c, name="__diomp_acc_wait")
      type(*), optional, intent(in) :: queue(..), device(..)
    end subroutine
    subroutine ompx_acc_item(data, action, name)
      import
      class(*), optional, target :: data(..)
      integer(c_int), intent(in) :: action
      class(*), intent(in) :: name
    end subroutine
    ! Attaches or detaches the allocatable or pointer `component`, of which the item is `data`.
    subroutine ompx_acc_member(holder, component, data, action, name)
      import
      class(*), target :: holder
      class(*), optional, target :: component(..), data(..)
      integer(c_int), intent(in) :: action
      class(*), intent(in) :: name
    end subroutine
    ! Without it, as under a false condition, the directive's place is the host.
    subroutine ompx_acc_run() bind(c, name="__diomp_acc_run")
    end subroutine
    ! For a `device` clause. It stands for the queue too.
    integer(c_int) function ompx_acc_place() bind(c, name="__diomp_acc_place")
      import
    end function
    type(c_ptr) function ompx_acc_address(array) bind(c, name="__diomp_acc_address")
      import
      type(*), target :: array(..)
    end function
    subroutine ompx_acc_end() bind(c, name="__diomp_acc_end")
    end subroutine

    ! These two stand alone.
    subroutine ompx_acc_device(verb, type, number) bind(c, name="__diomp_acc_device")
      import
      integer(c_int), value :: verb, type
      type(*), optional, intent(in) :: number(..)
    end subroutine
    subroutine ompx_acc_default_async(queue) bind(c, name="__diomp_acc_default_async")
      type(*), intent(in) :: queue(..)
    end subroutine
  end interface

  ! Storage. The calls come in this order, and the items are placed again after a measure.
  interface
    ! The directive then names `marker(1:marker(1))`, which is empty.
    subroutine ompx_io_begin(marker, construct, file, line, device, condition) &
        bind(c, name="__diomp_io_begin")
      import
      integer(c_int8_t), target :: marker(1)
      character(*), intent(in) :: construct, file
      integer(c_int), value :: line, device
      logical(c_bool), value :: condition
    end subroutine
    subroutine ompx_io_file(array, item, flags, location, driver, offset, metadata, strategy) &
        bind(c, name="__diomp_io_file")
      import
      type(*), optional, intent(in) :: array(..), offset(..)
      character(*), intent(in) :: item, location
      integer(c_int), value :: flags
      character(*), optional, intent(in) :: driver, strategy
      type(*), optional, target, intent(inout) :: metadata(..)
    end subroutine
    subroutine ompx_io_open() bind(c, name="__diomp_io_open")
    end subroutine
    ! `stand_in` is zero for an array whose size is to be measured.
    subroutine ompx_io_place(array, stand_in) bind(c, name="__diomp_io_place")
      import
      type(*), target :: array(..)
      integer(c_intptr_t), optional, target :: stand_in
    end subroutine
    subroutine ompx_io_measure() bind(c, name="__diomp_io_measure")
    end subroutine
    integer(c_size_t) function ompx_io_extent(item, rank, dimension) &
        bind(c, name="__diomp_io_extent")
      import
      integer(c_int), value :: item, rank, dimension
    end function
    subroutine ompx_io_ready() bind(c, name="__diomp_io_ready")
    end subroutine
    subroutine ompx_io_end() bind(c, name="__diomp_io_end")
    end subroutine
  end interface
end module
