// Makes a buffer for each frame through LWJGL. Arguments: leak, collector, late or clean; and how many.
import java.lang.ref.Cleaner;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.lwjgl.opencl.*;

public class Frames {
    static final Cleaner CLEANER = Cleaner.create();

    static CLMem frame(CLContext context) {
        return CL10.clCreateBuffer(context, CL10.CL_MEM_READ_WRITE, 4096, null); // <- fault
    }

    public static void main(String[] arguments) throws Exception {
        String mode = arguments[0];
        CL.create();
        CLPlatform platform = CLPlatform.getPlatforms().get(0);
        CLContext context = CLContext.create(platform, platform.getDevices(CL10.CL_DEVICE_TYPE_ALL), null); // <- context
        List<Object> kept = new ArrayList<>();
        IntStream.range(0, Integer.parseInt(arguments[1])).forEach(i -> {
            CLMem buffer = frame(context);
            if (mode.equals("clean")) {
                CL10.clReleaseMemObject(buffer);
            } else if (mode.equals("collector")) {
                Object owner = new Object();
                CLEANER.register(owner, () -> CL10.clReleaseMemObject(buffer));
                kept.add(owner);
            } else if (mode.equals("late")) {
                kept.add(buffer);
            }
        });
        for (Object item : kept)
            if (item instanceof CLMem)
                CL10.clReleaseMemObject((CLMem) item);
        // LWJGL releases a context's buffers along with it.
        if (mode.equals("clean") || mode.equals("late"))
            CL10.clReleaseContext(context);
        System.out.println("done");
    }
}
