"""A leaky program whose function, file, path and argument try to be something other than text."""
from .harness import OPENCL, TESTS, run

NAME = b'</script><img src=x onerror=alert(1)>"\'&]]>\x1b[31m\n::error::forged\r##[error]x;|%0A`\xff\xfe'


def hostile_command(folder):
    literal = "".join(f"\\{byte:03o}" for byte in NAME)
    source = (TESTS / "programs/leak_events.c").read_text().replace("make_event", "hostile")
    source = source.replace("static inline __attribute__((always_inline))", f'#line 5 "{literal}.c"\n')
    (folder / "app.c").write_text(source)
    run("gcc", "-g", f"-I{TESTS}/include", "app.c", OPENCL, "-o", "app", cwd=folder, check=True)
    name = NAME.decode(errors="surrogateescape")
    program = (folder / "app").rename(folder / name.replace("/", "_"))
    return [program, 2, 0, name]
