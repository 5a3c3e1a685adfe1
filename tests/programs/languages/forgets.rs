// usage: forgets leaky|repaired
trait Stage {
    fn step(&self, is_leaky: bool);
}

struct Blur(binding::Handle);

impl Stage for Blur {
    #[inline(never)]
    fn step(&self, is_leaky: bool) {
        let buffer = binding::Buffer::new(self.0); // <- fault
        if is_leaky {
            std::mem::forget(buffer);
        }
    }
}

fn main() {
    let is_leaky = std::env::args().any(|word| word == "leaky");
    let blur = Blur(binding::open_context());
    (0..500).for_each(|_| blur.step(is_leaky));
    unsafe { binding::clReleaseContext(blur.0) };
}
