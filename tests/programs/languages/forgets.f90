! usage: forgets leaky|repaired
module solver
  use iso_c_binding
  implicit none
  interface
    type(c_ptr) function create_context(properties, kind, notify, data, status) bind(c, name="clCreateContextFromType")
      import
      type(c_ptr), value :: properties, notify, data, status
      integer(c_int64_t), value :: kind
    end function
    type(c_ptr) function create_event(context, status) bind(c, name="clCreateUserEvent")
      import
      type(c_ptr), value :: context, status
    end function
    subroutine release_event(event) bind(c, name="clReleaseEvent")
      import
      type(c_ptr), value :: event
    end subroutine
    subroutine release_context(context) bind(c, name="clReleaseContext")
      import
      type(c_ptr), value :: context
    end subroutine
  end interface
contains
  subroutine step(context, is_leaky)
    type(c_ptr), intent(in) :: context
    logical, intent(in) :: is_leaky
    type(c_ptr) :: event
    event = create_event(context, c_null_ptr) ! <- fault
    if (.not. is_leaky) call release_event(event)
  end subroutine
end module

program forgets
  use solver
  implicit none
  character(len=16) :: way
  type(c_ptr) :: context
  integer :: i
  call get_command_argument(1, way)
  context = create_context(c_null_ptr, 4294967295_c_int64_t, c_null_ptr, c_null_ptr, c_null_ptr)
  do i = 1, 500
    call step(context, way == "leaky")
  end do
  call release_context(context)
end program
