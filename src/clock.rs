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

/// Reads a point in the past as people give it: `30m`, `2h`, `7d`, `2026-01-31`, or an RFC 3339 time.
pub fn parse_since(text: &str) -> Result<SystemTime, String> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
    let age = units
        .iter()
        .find_map(|(unit, seconds)| Some(u64::from(text.strip_suffix(unit)?.parse::<u16>().ok()?) * seconds));
    let ago = age.map(|age| (SystemTime::now() - Duration::from_secs(age)).max(SystemTime::UNIX_EPOCH));
    ago.or_else(|| parse(text).or_else(|| parse(&format!("{text}T00:00:00Z"))))
        .ok_or("write it as 30m, 2h, 7d, 2026-01-31 or 2026-01-31T09:00:00Z".into())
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
