!> Records and plans as JSON. docs/records.md describes every key; a released key never changes its meaning.
module gb_record
   use gb_benchmark, only: role_limit, role_peer, variant_entry
   use gb_json, only: json_object
   use gb_kinds, only: dp
   use gb_measure, only: measurement
   use gb_plan, only: launch_shape, message_kind, plan_type
   use gb_text, only: split_at, string
   implicit none (type, external)
   private
   public :: launch_facts, record_line, plan_line

   integer, parameter :: schema = 1
   !> Raised when a change makes earlier times incomparable. The harness lists what each revision changed.
   integer, parameter :: revision = 2

   !> What the records of one launch share.
   type :: launch_facts
      character(:), allocatable :: program_name, launch_id, started
      integer :: ranks = 1, threads = 1, nodes = 1
      !> False if a coarray runtime started MPI, before anything could be measured.
      logical :: saw_mpi_start = .true.
      type(json_object) :: provenance
   end type launch_facts

contains

   function record_line(launch, variant, position, parameters, outcome) result(line)
      type(launch_facts), intent(in) :: launch
      type(variant_entry), intent(in) :: variant
      integer, intent(in) :: position
      type(json_object), intent(in) :: parameters
      type(measurement), intent(in) :: outcome
      character(:), allocatable :: line
      type(json_object) :: record

      call record%set("schema", schema)
      call record%set("revision", revision)
      call record%set("program", launch%program_name)
      call record%set("variant", variant%name)
      call record%set("role", "variant")
      if (variant%role == role_peer) call record%set("role", "peer")
      if (variant%role == role_limit) call record%set("role", "bound")
      call record%set("ranks", launch%ranks)
      call record%set("threads", launch%threads)
      call record%set("nodes", launch%nodes)
      call record%set("parameters", parameters)
      call record%set("launch_id", launch%launch_id)
      call record%set("started", launch%started)
      call record%set("position", position)
      call record%set("verified", outcome%audit%checked .and. .not. allocated(outcome%audit%wrong))
      if (allocated(outcome%error)) then
         call record%set("unavailable", outcome%error%message)
         call record%set("step_seconds", [real(dp) ::])
      else
         call add_measurement(record, outcome, launch%saw_mpi_start)
      end if
      call record%set("conditions", outcome%conditions)
      call record%set("provenance", launch%provenance)
      line = record%render()
   end function record_line

   subroutine add_measurement(record, outcome, saw_mpi_start)
      type(json_object), intent(inout) :: record
      type(measurement), intent(in) :: outcome
      logical, intent(in) :: saw_mpi_start
      type(json_object) :: setup, memory, results

      results = outcome%results
      if (allocated(outcome%chosen)) call results%set("chosen", outcome%chosen)
      associate (routes => outcome%traffic%routes)
         if (routes /= "") call results%set("routes", routes(:len_trim(routes) - 1))
      end associate
      if (allocated(outcome%audit%wrong)) call record%set("wrong", outcome%audit%wrong%message)
      call record%set_null("checksum")
      if (outcome%audit%checked) then
         call record%set("checksum", outcome%audit%checksum)
         call results%set("error_norm", outcome%audit%error_norm)
      end if

      call setup%set_null("mpi_init")
      if (saw_mpi_start) call setup%set("mpi_init", outcome%seconds%mpi_init)
      call setup%set("planning", outcome%seconds%planning)
      call setup%set_null("first_step")
      call memory%set("program_bytes", outcome%program_bytes)
      call memory%set_null("mpi_bytes")
      if (outcome%seconds%opens_launch) then
         call setup%set("first_step", outcome%seconds%first_step)
         if (saw_mpi_start) call memory%set("mpi_bytes", outcome%mpi_bytes)
      end if

      call record%set("step_seconds", outcome%seconds%steps)
      call record%set("untimed_seconds", outcome%untimed_seconds)
      call record%set("phases", outcome%phases)
      call record%set("bytes_sent", outcome%traffic%sent)
      call record%set("bytes_off_node", outcome%traffic%off_node)
      call record%set("bytes_direct", outcome%bytes_direct)
      call record%set("work_per_rank", outcome%work)
      call record%set("setup_seconds", setup)
      call record%set("memory", memory)
      call record%set("results", results)
   end subroutine add_measurement

   function plan_line(program_name, variant, launch, parameters, plan) result(line)
      character(*), intent(in) :: program_name, variant
      type(launch_shape), intent(in) :: launch
      type(json_object), intent(in) :: parameters
      type(plan_type), intent(in) :: plan
      character(:), allocatable :: line
      type(json_object) :: object
      type(json_object), allocatable :: axes(:), messages(:)
      integer :: i

      allocate (axes(size(plan%axis_sizes)))
      do i = 1, size(axes)
         call axes(i)%set("name", plan%axis_names(i)%text)
         call axes(i)%set("size", plan%axis_sizes(i))
      end do
      i = 0
      if (allocated(plan%messages)) i = size(plan%messages)
      allocate (messages(i))
      do i = 1, size(messages)
         call describe_message(messages(i), plan%messages(i))
      end do

      call object%set("schema", schema)
      call object%set("program", program_name)
      call object%set("variant", variant)
      call object%set("ranks", launch%ranks)
      call object%set("threads", launch%threads)
      call object%set("ranks_per_node", launch%ranks_per_node)
      call object%set("parameters", parameters)
      call object%set("bytes_sent", plan%bytes_sent)
      call object%set("bytes_off_node", plan%bytes_off_node)
      call object%set("bytes_direct", plan%bytes_sent - plan%bytes_detoured)
      call object%set("work_per_rank", plan%work)
      call object%set("memory_bytes_per_rank", plan%node_bytes(1, 1))
      call object%set("memory_bytes_per_node", plan%node_bytes(launch%ranks_per_node, 1))
      if (plan%device_bytes > 0) call object%set("device_bytes_per_rank", plan%device_bytes)
      call object%set("most_busy_ranks", plan%most_busy_ranks)
      call object%set("idle_ranks", plan%idle_ranks)
      if (allocated(plan%lacks)) call object%set("lacks", plan%lacks)
      call object%set("axes", axes)
      call object%set("messages", messages)
      line = object%render()
   end function plan_line

   subroutine describe_message(object, message)
      type(json_object), intent(out) :: object
      type(message_kind), intent(in) :: message
      type(string), allocatable :: axes(:)

      call split_at(message%axes, ",", axes)
      call object%set("name", message%name)
      call object%set("operation", message%operation)
      call object%set("count", message%count)
      call object%set("element_bytes", message%element_bytes)
      call object%set("calls_per_step", message%calls_per_step)
      call object%set("pattern", message%pattern)
      call object%set("axes", axes)
      call object%set("between", trim(message%between))
      if (allocated(message%offsets)) then
         call object%set("offsets", message%offsets)
         call object%set("periodic", message%periodic)
      end if
   end subroutine describe_message
end module gb_record
