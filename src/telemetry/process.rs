//! The process's own figures, under the names that every Prometheus client gives them.

use std::{fs, time::UNIX_EPOCH};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
};

/// Linux reports CPU time in hundredths of a second, whatever the kernel's tick.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug)]
pub struct Process {
    started: f64,
}

impl Process {
    pub fn new() -> Self {
        Self {
            started: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(),
        }
    }
}

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder) -> std::fmt::Result {
        let tasks = tokio::runtime::Handle::try_current()
            .map(|runtime| runtime.metrics().num_alive_tasks() as f64);
        let descriptors = fs::read_dir("/proc/self/fd").map(|entries| entries.count() as f64);
        for (name, help, value) in [
            (
                "process_start_time_seconds",
                "When the process started.",
                Some(self.started),
            ),
            (
                "process_resident_memory_bytes",
                "Resident memory.",
                resident_bytes(),
            ),
            (
                "process_open_fds",
                "Open file descriptors.",
                descriptors.ok(),
            ),
            (
                "horizon_operator_tasks",
                "Live asynchronous tasks.",
                tasks.ok(),
            ),
        ] {
            let Some(value) = value else { continue };
            ConstGauge::new(value).encode(encoder.encode_descriptor(
                name,
                help,
                None,
                MetricType::Gauge,
            )?)?;
        }
        let Some(seconds) = cpu_seconds() else {
            return Ok(());
        };
        let cpu = encoder.encode_descriptor(
            "process_cpu_seconds",
            "User and system CPU time.",
            None,
            MetricType::Counter,
        )?;
        ConstCounter::new(seconds).encode(cpu)
    }
}

fn resident_bytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0)
}

fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(
        user_and_system
            .map(|ticks| ticks.parse::<f64>().ok())
            .sum::<Option<f64>>()?
            / TICKS_PER_SECOND,
    )
}
