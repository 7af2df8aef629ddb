!> MPI datatypes that describe parcels in place, so that MPI does the packing.
module gb_datatypes
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Datatype, MPI_DOUBLE_COMPLEX, MPI_Type_commit, MPI_Type_contiguous, &
                      MPI_Type_create_hvector, MPI_Type_create_struct, MPI_Type_free
   use gb_exchange, only: peer_block
   use gb_kinds, only: complex_bytes, i8
   use gb_patch, only: most_axes
   implicit none (type, external)
   private
   public :: parcel_datatype, free_datatypes

contains

   !> One of this type is the whole parcel, in the source or in the target. Past the last parcel it is a placeholder.
   function parcel_datatype(whole, number, in_source) result(datatype)
      type(peer_block), intent(in) :: whole
      integer, intent(in) :: number
      logical, intent(in) :: in_source
      type(MPI_Datatype) :: datatype
      type(MPI_Datatype), allocatable :: parts(:)
      integer(MPI_ADDRESS_KIND), allocatable :: offsets(:)
      integer :: i

      datatype = MPI_DOUBLE_COMPLEX
      if (number > size(whole%parcels)) return
      associate (boxes => whole%parcels(number)%patches)
         allocate (parts(size(boxes)), offsets(size(boxes)))
         do i = 1, size(boxes)
            offsets(i) = complex_bytes*merge(boxes(i)%source_offset, boxes(i)%target_offset, in_source)
            parts(i) = strided(boxes(i)%extent, merge(boxes(i)%source_stride, boxes(i)%target_stride, in_source))
         end do
         call MPI_Type_create_struct(size(boxes), [(1, i=1, size(boxes))], offsets, parts, datatype)
      end associate
      call MPI_Type_commit(datatype)
      call free_datatypes(parts)
   end function parcel_datatype

   function strided(extent, stride) result(datatype)
      integer(i8), intent(in) :: extent(most_axes), stride(most_axes)
      type(MPI_Datatype) :: datatype, inner
      integer :: axis

      call MPI_Type_contiguous(int(merge(extent(1), 1_i8, stride(1) == 1)), MPI_DOUBLE_COMPLEX, datatype)
      do axis = merge(2, 1, stride(1) == 1), count(extent > 1)
         inner = datatype
         call MPI_Type_create_hvector(int(extent(axis)), 1, int(stride(axis)*complex_bytes, MPI_ADDRESS_KIND), inner, &
                                      datatype)
         call MPI_Type_free(inner)
      end do
   end function strided

   impure elemental subroutine free_datatypes(datatype)
      type(MPI_Datatype), intent(inout) :: datatype

      if (datatype%MPI_VAL /= MPI_DOUBLE_COMPLEX%MPI_VAL) call MPI_Type_free(datatype)
   end subroutine free_datatypes
end module gb_datatypes
