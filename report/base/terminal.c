#include "base/terminal.h"

#include "base/memory.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

static struct termios original;
static bool is_entered, has_keyboard;
static int signals = -1;

void terminal_leave(void)
{
    if (!is_entered)
        return;
    is_entered = false;
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

void terminal_enter(void)
{
    if (signals < 0) {
        static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP};
        sigset_t set;
        sigemptyset(&set);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            sigaddset(&set, numbers[i]);
        sigprocmask(SIG_BLOCK, &set, NULL);
        signals = signalfd(-1, &set, SFD_CLOEXEC);
        atexit(terminal_leave);
    }
    has_keyboard = tcgetattr(STDIN_FILENO, &original) == 0;
    struct termios keys = original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    /* Switch to the alternate screen, hide the cursor, and turn off the wrapping of long lines. */
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
    is_entered = true;
}

unsigned terminal_rows(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        return 24;
    return size.ws_row;
}

static int handle_signal(void)
{
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal || signal.ssi_signo == SIGWINCH)
        return KEY_NONE;
    if (signal.ssi_signo != SIGTSTP)
        return KEY_QUIT;
    terminal_leave();
    raise(SIGSTOP);
    terminal_enter();
    return KEY_NONE;
}

int terminal_read_key(int timeout_ms)
{
    struct pollfd sources[] = {{signals, POLLIN, 0}, {has_keyboard ? STDIN_FILENO : -1, POLLIN, 0}};
    char keys[3] = "";
    if (poll(sources, COUNT_OF(sources), timeout_ms) <= 0)
        return KEY_NONE;
    if (sources[0].revents)
        return handle_signal();
    if (read(STDIN_FILENO, keys, 1) != 1 || keys[0] == 'q')
        return KEY_QUIT;
    if (keys[0] == '\033' && poll(&sources[1], 1, 20) > 0 && read(STDIN_FILENO, keys + 1, 2) < 0)
        return KEY_QUIT;
    return keys[0] == 'k' || keys[2] == 'A'   ? KEY_UP
           : keys[0] == 'j' || keys[2] == 'B' ? KEY_DOWN
                                              : keys[0];
}
