/* A library that uses NAME for a function or variable of its own, as ISO C allows; and its user. */
int printf(const char *format, ...);

#if defined(FUNCTION)
double NAME(int first, double second)
{
    return first + second;
}

void library_run(void)
{
    printf("%g %g\n", NAME(0, 0.5), NAME(100, 0.5));
}
#elif defined(VARIABLE)
int NAME = 5;

void library_run(void)
{
    printf("%d\n", NAME *= 2);
}
#else
void library_run(void);

int main(void)
{
    library_run();
}
#endif
