//! Instants as sdc stores them: UTC, in RFC 3339 with a `Z`.

use std::time::{Duration, SystemTime};

use time::UtcDateTime;
use time::format_description::well_known::Rfc3339;

/// `2026-01-31T09:05:00Z`.
pub fn seconds(instant: SystemTime) -> String {
    format!("{}Z", &millis(instant)[..19])
}

/// `2026-01-31T09:05:00.250Z`.
pub fn millis(instant: SystemTime) -> String {
    let at = UtcDateTime::from(instant);
    let ((year, month, day), (hour, minute, second, milli)) = (at.to_calendar_date(), at.as_hms_milli());
    format!("{year:04}-{:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z", u8::from(month))
}

/// Reads any RFC 3339 time.
pub fn parse(text: &str) -> Option<SystemTime> {
    time::OffsetDateTime::parse(text, &Rfc3339).ok().map(SystemTime::from)
}

/// The time from `start` to `now`, or none if the clock has stepped back past it.
pub fn since(start: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(start).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_written_in_utc() {
        let instant = parse("2026-01-31T10:05:00.25+01:00").unwrap();
        assert_eq!(seconds(instant), "2026-01-31T09:05:00Z");
        assert_eq!(millis(instant), "2026-01-31T09:05:00.250Z");
    }
}
