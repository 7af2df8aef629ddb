!> The exchanges as a program offers them: as its variants, or as the choices of an option.
module gb_exchange_options
   use gb_benchmark, only: add_variant, variant_entry
   use gb_exchange_facts, only: by_digits, exchange_facts, in_pieces
   use gb_exchanges_factory, only: exchange_named, list_exchanges
   use gb_kinds, only: dp
   use gb_options, only: option_set
   use gb_text, only: append, str, string
   use gb_transposer, only: tuning_options
   implicit none (type, external)
   private
   public :: add_exchange_variants, exchange_choices, add_untuned_exchanges
   public :: exchange_settings, read_exchange_settings

   !> Zero leaves an exchange its default.
   type :: exchange_settings
      integer :: radix = 0, piece_kib = 0
      type(tuning_options) :: tuning
   contains
      procedure :: full_name
   end type exchange_settings

contains

   subroutine read_exchange_settings(self, options)
      type(exchange_settings), intent(out) :: self
      type(option_set), intent(inout) :: options

      options%shapes_work = .false.
      call options%get("radix", self%radix, "The radix of bruck; 0 means 4.", 0, 999999)
      call options%get("piece-kib", self%piece_kib, &
                       "The KiB in a thread's piece, in pipelined and direct; 0 means 256.", 0, 999999)
      call options%get("tuning-seconds", self%tuning%seconds, "auto begins no trial after this many seconds.", &
                       0.0_dp, 1.0e6_dp)
      call options%text("tuning-file", self%tuning%file, "FILE", "Keep the choices of auto here between launches.")
      options%shapes_work = .true.
      if (self%radix == 1) call options%reject("radix", "must be at least 2", "2")
      if (self%radix > 0) call options%parameters%set("radix", self%radix)
      if (self%piece_kib > 0) call options%parameters%set("piece_kib", self%piece_kib)
   end subroutine read_exchange_settings

   !> An exchange's name, with the setting that applies to it.
   function full_name(self, name)
      class(exchange_settings), intent(in) :: self
      character(*), intent(in) :: name
      character(:), allocatable :: full_name
      type(exchange_facts) :: kind

      kind = exchange_named(name)
      full_name = name
      if (kind%cut == by_digits .and. self%radix > 0) full_name = name//":"//str(self%radix)
      if (kind%cut == in_pieces .and. self%piece_kib > 0) full_name = name//":"//str(self%piece_kib)
   end function full_name

   !> With `shared_output` false, not those that need their output in a shared window.
   subroutine add_exchange_variants(variants, shared_output)
      type(variant_entry), allocatable, intent(inout) :: variants(:)
      logical, intent(in) :: shared_output
      type(exchange_facts), allocatable :: known(:)
      integer :: i

      call list_exchanges(known)
      do i = 1, size(known)
         if (known(i)%shares_output() .and. .not. shared_output) cycle
         call add_variant(variants, trim(known(i)%name), trim(known(i)%description))
      end do
   end subroutine add_exchange_variants

   !> The same names, for option_set%choice.
   function exchange_choices(shared_output) result(choices)
      logical, intent(in) :: shared_output
      character(:), allocatable :: choices
      type(variant_entry), allocatable :: variants(:)
      integer :: i

      call add_exchange_variants(variants, shared_output)
      choices = variants(1)%name
      do i = 2, size(variants)
         choices = choices//"|"//variants(i)%name
      end do
   end function exchange_choices

   !> Those that are too slow on this many ranks to be worth a tuner's time.
   subroutine add_untuned_exchanges(names, ranks)
      type(string), allocatable, intent(inout) :: names(:)
      integer, intent(in) :: ranks
      type(exchange_facts), allocatable :: known(:)
      integer :: i

      call list_exchanges(known)
      do i = 1, size(known)
         if (ranks > known(i)%most_tuned_ranks) call append(names, trim(known(i)%name))
      end do
   end subroutine add_untuned_exchanges
end module gb_exchange_options
