/* Makes two of cuSOLVER's parameter objects, and destroys only one. */
int cusolverDnCreateParams(void **params);
int cusolverDnDestroyParams(void *params);

int main(void)
{
    void *first, *second;
    cusolverDnCreateParams(&first);
    cusolverDnCreateParams(&second);
    return cusolverDnDestroyParams(first);
}
