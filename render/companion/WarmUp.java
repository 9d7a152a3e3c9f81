package flinksync;

final class WarmUp {
    private WarmUp() {}

    static void run(Program program) {}
}
