/* Forgets descriptors. These calls need no device, so the real libraries can run them too. */
#include "libraries.h"

int main(void)
{
    int offsets[] = {1, 2}, indices[] = {1};
    double data[] = {1};
    void *made;
    CHECK(rocsparse_create_mat_descr(&made)); // <- rocsparse_descriptor
    UNDO(rocsparse_destroy_mat_descr(made));
    CHECK(hipsparseCreateMatDescr(&made)); // <- hipsparseDescriptor
    UNDO(hipsparseDestroyMatDescr(made));
#define MATRIX 1, 1, 1, offsets, indices, data, 2, 2, 1
    CHECK(rocsparse_create_csr_descr(&made, MATRIX, 152)); // <- rocsparse_descriptor
    UNDO(rocsparse_destroy_spmat_descr(made));
    CHECK(hipsparseCreateCsr(&made, MATRIX, 1)); // <- hipsparseDescriptor
    UNDO(hipsparseDestroySpMat(made));
}
