/* A 32-bit x86 program that needs no C library. It empties one file and removes another. */
enum { EXIT = 1, OPEN = 5, UNLINKAT = 301 };
enum { WRITE_ONLY = 1, TRUNCATE = 01000, WORKING_FOLDER = -100 };

static long call(long number, long first, long second) {
    long result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(number), "b"(first), "c"(second), "d"(0) : "memory");
    return result;
}

void _start(void) {
    long opened = call(OPEN, (long)"README.md", WRITE_ONLY | TRUNCATE);
    long removed = call(UNLINKAT, WORKING_FOLDER, (long)"docs/guide.md");
    call(EXIT, opened < 0 || removed < 0, 0);
}
