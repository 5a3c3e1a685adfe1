// Calls from places where the JVM must be asked with care, or not at all. Each makes one buffer.
// The argument is leak, clean, or busy to exit while other threads are making calls.
public class Awkward {
    static native void start(boolean releases);
    static native void finish();
    static native void plain();
    static native void inCriticalRegion(byte[] array);
    static native void withPendingException();
    static native void nearEndOfStack();
    static native void onNativeThread();
    static native void onOtherStack();
    static native void inForkedChild();
    static native void throughLibrary();

    static void onThread(Runnable work) throws InterruptedException {
        Thread thread = new Thread(work);
        thread.start();
        thread.join();
    }

    public static void main(String[] arguments) throws Exception {
        System.load(System.getProperty("natives"));
        start(!arguments[0].equals("leak"));
        if (arguments[0].equals("busy")) {
            for (int i = 0; i < 3; i++) {
                Thread thread = new Thread(() -> {
                    while (true)
                        inCriticalRegion(new byte[4096]);
                });
                thread.setDaemon(true);
                thread.start();
            }
            for (int i = 0; i < 5; i++) {
                Thread.sleep(10);
                System.gc();
            }
            System.exit(7);
        }
        inCriticalRegion(new byte[16]); // <- critical
        try {
            withPendingException(); // <- pending
        } catch (IllegalStateException exception) {
            System.out.println(exception.getMessage());
        }
        onThread(() -> plain()); // <- thread
        onThread(() -> nearEndOfStack());
        onNativeThread();
        onOtherStack();
        inForkedChild();
        throughLibrary();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            plain(); // <- hook
            finish();
        }));
    }
}
