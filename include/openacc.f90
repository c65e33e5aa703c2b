! diomp: the runtime routines of OpenACC 2.7 for Fortran, and a few of later versions.
! SPDX-License-Identifier: MIT OR Apache-2.0
!
! They mean what they do in openacc.h. An error prints one message and ends the job.
module openacc
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t
  implicit none
  private :: c_int, c_ptr, c_size_t

  integer, parameter :: openacc_version = 201811
  integer, parameter :: acc_device_kind = c_int, acc_handle_kind = c_int
  integer, parameter :: acc_device_property_kind = c_int, acc_device_property = c_int

  integer(c_int), parameter :: acc_device_none = 0, acc_device_default = 1, acc_device_host = 2, &
    acc_device_not_host = 3, acc_device_nvidia = 4, acc_device_radeon = 5, acc_device_multicore = 6
  integer(c_int), parameter :: acc_property_memory = 1, acc_property_free_memory = 2, &
    acc_property_name = 3, acc_property_vendor = 4, acc_property_driver = 5, &
    acc_property_shared_memory_support = 6
  integer(c_int), parameter :: acc_async_noval = -1, acc_async_sync = -2, acc_async_default = -3

  ! The routines of one form share an interface.
  abstract interface
    subroutine of_type(dev_type) bind(c)
      import
      integer(c_int), value :: dev_type
    end subroutine
    subroutine of_device(dev_num, dev_type) bind(c)
      import
      integer(c_int), value :: dev_num, dev_type
    end subroutine
    ! An array or a contiguous section, or else `bytes` from an element on. A number may be of any
    ! kind.
    subroutine of_data(data_arg, bytes) bind(c)
      type(*), target :: data_arg(..)
      type(*), optional, intent(in) :: bytes(..)
    end subroutine
    ! Of two arguments, the second is the queue.
    subroutine of_data_later(data_arg, bytes, async_arg) bind(c)
      import
      type(*), target :: data_arg(..)
      type(*), optional, intent(in) :: bytes(..), async_arg(..)
    end subroutine
  end interface
  private :: of_type, of_device, of_data, of_data_later

  procedure(of_type), bind(c) :: acc_set_device_type
  procedure(of_type), bind(c) :: acc_init
  procedure(of_type), bind(c) :: acc_shutdown
  procedure(of_device), bind(c) :: acc_set_device_num
  procedure(of_device), bind(c) :: acc_init_device
  procedure(of_device), bind(c) :: acc_shutdown_device

  procedure(of_data), bind(c, name="__diomp_acc_copyin") :: acc_copyin
  procedure(of_data), bind(c, name="__diomp_acc_create") :: acc_create
  procedure(of_data), bind(c, name="__diomp_acc_copyout") :: acc_copyout
  procedure(of_data), bind(c, name="__diomp_acc_copyout_finalize") :: acc_copyout_finalize
  procedure(of_data), bind(c, name="__diomp_acc_delete") :: acc_delete
  procedure(of_data), bind(c, name="__diomp_acc_delete_finalize") :: acc_delete_finalize
  procedure(of_data), bind(c, name="__diomp_acc_update_device") :: acc_update_device
  procedure(of_data), bind(c, name="__diomp_acc_update_self") :: acc_update_self
  procedure(of_data_later), bind(c, name="__diomp_acc_copyin_async") :: acc_copyin_async
  procedure(of_data_later), bind(c, name="__diomp_acc_create_async") :: acc_create_async
  procedure(of_data_later), bind(c, name="__diomp_acc_copyout_async") :: acc_copyout_async
  procedure(of_data_later), bind(c, name="__diomp_acc_copyout_finalize_async") :: &
    acc_copyout_finalize_async
  procedure(of_data_later), bind(c, name="__diomp_acc_delete_async") :: acc_delete_async
  procedure(of_data_later), bind(c, name="__diomp_acc_delete_finalize_async") :: &
    acc_delete_finalize_async
  procedure(of_data_later), bind(c, name="__diomp_acc_update_device_async") :: &
    acc_update_device_async
  procedure(of_data_later), bind(c, name="__diomp_acc_update_self_async") :: acc_update_self_async
  ! The names of OpenACC 2.0.
  procedure(of_data), bind(c, name="__diomp_acc_copyin") :: acc_pcopyin
  procedure(of_data), bind(c, name="__diomp_acc_copyin") :: acc_present_or_copyin
  procedure(of_data), bind(c, name="__diomp_acc_create") :: acc_pcreate
  procedure(of_data), bind(c, name="__diomp_acc_create") :: acc_present_or_create

  interface
    integer(c_int) function acc_get_num_devices(dev_type) bind(c)
      import
      integer(c_int), value :: dev_type
    end function
    integer(c_int) function acc_get_device_type() bind(c)
      import
    end function
    integer(c_int) function acc_get_device_num(dev_type) bind(c)
      import
      integer(c_int), value :: dev_type
    end function
    integer(c_size_t) function acc_get_property(dev_num, dev_type, property) bind(c)
      import
      integer(c_int), value :: dev_num, dev_type, property
    end function
    subroutine acc_get_property_string(dev_num, dev_type, property, string) &
        bind(c, name="__diomp_acc_get_property_string")
      import
      integer(c_int), value :: dev_num, dev_type, property
      character(*), intent(out) :: string
    end subroutine
    pure logical(4) function acc_on_device(dev_type) bind(c)
      import
      integer(c_int), value :: dev_type
    end function

    logical(4) function acc_async_test(wait_arg) bind(c)
      import
      integer(c_int), value :: wait_arg
    end function
    logical(4) function acc_async_test_all() bind(c)
    end function
    subroutine acc_wait(wait_arg) bind(c)
      import
      integer(c_int), value :: wait_arg
    end subroutine
    subroutine acc_wait_async(wait_arg, async_arg) bind(c)
      import
      integer(c_int), value :: wait_arg, async_arg
    end subroutine
    subroutine acc_wait_all() bind(c)
    end subroutine
    subroutine acc_wait_all_async(async_arg) bind(c)
      import
      integer(c_int), value :: async_arg
    end subroutine
    subroutine acc_async_wait(wait_arg) bind(c)
      import
      integer(c_int), value :: wait_arg
    end subroutine
    subroutine acc_async_wait_all() bind(c)
    end subroutine
    subroutine acc_set_default_async(async_arg) bind(c)
      import
      integer(c_int), value :: async_arg
    end subroutine
    integer(c_int) function acc_get_default_async() bind(c)
      import
    end function

    logical(4) function acc_is_present(data_arg, bytes) bind(c, name="__diomp_acc_is_present")
      type(*), intent(in) :: data_arg(..)
      type(*), optional, intent(in) :: bytes(..)
    end function
    type(c_ptr) function acc_malloc(bytes) bind(c)
      import
      integer(c_size_t), value :: bytes
    end function
    subroutine acc_free(data_dev) bind(c)
      import
      type(c_ptr), value :: data_dev
    end subroutine
    type(c_ptr) function acc_deviceptr(data_arg) bind(c)
      import
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
    end function
    type(c_ptr) function acc_hostptr(data_dev) bind(c)
      import
      type(c_ptr), value :: data_dev
    end function
    subroutine acc_map_data(data_arg, data_dev, bytes) bind(c)
      import
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
      type(c_ptr), value :: data_dev
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine acc_unmap_data(data_arg) bind(c)
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
    end subroutine
    subroutine acc_memcpy_to_device(data_dev, data_arg, bytes) bind(c)
      import
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
      type(c_ptr), value :: data_dev
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine acc_memcpy_to_device_async(data_dev, data_arg, bytes, async_arg) bind(c)
      import
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
      type(c_ptr), value :: data_dev
      integer(c_size_t), value :: bytes
      integer(c_int), value :: async_arg
    end subroutine
    subroutine acc_memcpy_from_device(data_arg, data_dev, bytes) bind(c)
      import
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
      type(c_ptr), value :: data_dev
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine acc_memcpy_from_device_async(data_arg, data_dev, bytes, async_arg) bind(c)
      import
      type(*), target :: data_arg(*)
      !dir$ ignore_tkr(r) data_arg
      type(c_ptr), value :: data_dev
      integer(c_size_t), value :: bytes
      integer(c_int), value :: async_arg
    end subroutine
    subroutine acc_memcpy_device(data_dev_dest, data_dev_src, bytes) bind(c)
      import
      type(c_ptr), value :: data_dev_dest, data_dev_src
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine acc_memcpy_device_async(data_dev_dest, data_dev_src, bytes, async_arg) bind(c)
      import
      type(c_ptr), value :: data_dev_dest, data_dev_src
      integer(c_size_t), value :: bytes
      integer(c_int), value :: async_arg
    end subroutine
    subroutine acc_memcpy_d2d(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src) bind(c)
      import
      type(*), target :: data_arg_dest(*), data_arg_src(*)
      !dir$ ignore_tkr(r) data_arg_dest, (r) data_arg_src
      integer(c_size_t), value :: bytes
      integer(c_int), value :: dev_num_dest, dev_num_src
    end subroutine
  end interface
end module
