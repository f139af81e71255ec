//! Which computers count as the same.

use benchgate_stats::Machine;

/// The name that machines of one kind share: `Intel Xeon Platinum 8272CL, 2 CPUs, linux x86_64`.
///
/// Throwaway runners differ in host name, clock speed and kernel release from one
/// job to the next, so none of those is part of it.
pub fn machine_class(machine: &Machine) -> String {
    let model = machine.cpu.split('@').next().unwrap_or_default();
    let model = ["(R)", "(TM)", "(tm)"].iter().fold(model.to_owned(), |m, t| m.replace(t, ""));
    let is_clock =
        |word: &str| word.ends_with("Hz") || word.parse::<f64>().is_ok() && word.contains('.');
    let words =
        model.split_whitespace().filter(|w| !matches!(*w, "CPU" | "Processor") && !is_clock(w));
    let system = machine.os.split([' ', ',']).next().unwrap_or_default().to_lowercase();
    let architecture = machine.os.rsplit_once(", ").map_or("", |(_, architecture)| architecture);
    let parts = [
        words.collect::<Vec<_>>().join(" "),
        if machine.cpus > 0 { format!("{} CPUs", machine.cpus) } else { String::new() },
        format!("{system} {architecture}").trim().to_owned(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(cpu: &str, cpus: usize, os: &str) -> String {
        machine_class(&Machine { cpu: cpu.into(), cpus, os: os.into() })
    }

    #[test]
    fn a_new_clock_speed_or_kernel_is_the_same_machine() {
        let first = class("Intel(R) Xeon(R) CPU E5-2673 v4 @ 2.30GHz", 2, "linux 6.5.0-10, x86_64");
        assert_eq!(first, "Intel Xeon E5-2673 v4, 2 CPUs, linux x86_64");
        assert_eq!(
            first,
            class("Intel(R) Xeon(R)  E5-2673 v4 2300.69 MHz", 2, "linux 6.8.1, x86_64")
        );
    }

    #[test]
    fn another_processor_count_or_system_is_another_machine() {
        let first = class("AMD EPYC 7763", 4, "linux 6.5, x86_64");
        assert_ne!(first, class("AMD EPYC 9V74", 4, "linux 6.5, x86_64"));
        assert_ne!(first, class("AMD EPYC 7763", 2, "linux 6.5, x86_64"));
        assert_ne!(first, class("AMD EPYC 7763", 4, "freebsd 14, x86_64"));
    }
}
