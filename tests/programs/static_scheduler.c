/* A library that finishes its work in a destructor, after the libraries linked before it have. */
static void (*deferred)(void);

void scheduler_defer(void (*work)(void))
{
    deferred = work;
}

__attribute__((destructor)) static void stop_scheduler(void)
{
    if (deferred)
        deferred();
}
