//! The times at which a wave may start to change members.

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};
use jiff::{
    Timestamp,
    tz::{TimeZone, TimeZoneDatabase},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::field_error::FieldError;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// When it opens, in cron's five fields: minute, hour, day of the month, month and weekday.
    #[schemars(length(max = 256))]
    pub schedule: String,
    /// How long it stays open, up to a week.
    #[schemars(range(min = 1, max = 10080))]
    pub duration_minutes: i32,
    /// The schedule's time zone, such as Europe/Berlin. Default: UTC.
    pub time_zone: Option<String>,
}

/// A valid window. Its times are Unix seconds.
pub struct Calendar {
    openings: Cron,
    zone: TimeZone,
    seconds: i64,
}

impl Window {
    /// `path` is the window's, for an error.
    pub fn calendar(&self, path: &str) -> Result<Calendar, FieldError> {
        let name = self.time_zone.as_deref().unwrap_or("UTC");
        // The bundled zones, so that the operator and the command line agree on any machine.
        let zone = TimeZoneDatabase::bundled()
            .get(name)
            .ok()
            .filter(|zone| !zone.is_unknown())
            .ok_or_else(|| {
                let detail = "must be an IANA time zone, such as Europe/Berlin";
                FieldError::invalid(format!("{path}.timeZone"), name, detail)
            })?;
        let bad_schedule =
            |detail: &str| FieldError::invalid(format!("{path}.schedule"), &self.schedule, detail);
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let openings = parser.parse(&self.schedule).map_err(|error| {
            bad_schedule(&format!(
                "must be cron's five fields, such as \"0 22 * * 2\": {error}"
            ))
        })?;
        let calendar = Calendar {
            openings,
            zone,
            seconds: i64::from(self.duration_minutes) * 60,
        };
        match calendar.opening_after(0) {
            Some(_) => Ok(calendar),
            None => Err(bad_schedule("names a day that never comes")),
        }
    }
}

impl Calendar {
    /// cron opens on the days of the month and also on the weekdays, which reads as where both meet.
    pub fn has_two_kinds_of_days(&self) -> bool {
        let pattern = &self.openings.pattern;
        !pattern.is_dom_wildcard() && !pattern.is_dow_wildcard() && !pattern.matches_dom_and_dow()
    }

    pub fn is_open(&self, now: i64) -> bool {
        self.opening_after(now - self.seconds)
            .is_some_and(|opening| opening <= now)
    }

    pub fn opening_after(&self, time: i64) -> Option<i64> {
        let start = Timestamp::from_second(time)
            .ok()?
            .to_zoned_datetime(self.zone.clone());
        let opening = self.openings.find_next_occurrence(&start, false).ok()?;
        Some(opening.timestamp().as_second())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_berlin(schedule: &str) -> Window {
        Window {
            schedule: schedule.into(),
            duration_minutes: 240,
            time_zone: Some("Europe/Berlin".into()),
        }
    }

    fn seconds(time: &str) -> i64 {
        time.parse::<Timestamp>().unwrap().as_second()
    }

    /// Berlin skips 02:00 to 03:00 on 2027-03-28, and repeats that hour on 2027-10-31.
    #[test]
    fn a_window_opens_by_the_wall_clock_and_lasts_by_the_stopwatch() {
        for (schedule, after, opens) in [
            ("0 22 * * 2", "2027-03-23T00:00Z", "2027-03-23T22:00+01"),
            ("0 22 * * 2", "2027-03-25T00:00Z", "2027-03-30T22:00+02"),
            ("0 0 * * SUN", "2027-03-27T00:00Z", "2027-03-28T00:00+01"),
            ("0 0 * * 0", "2027-10-30T00:00Z", "2027-10-31T00:00+02"),
            ("30 2 * * *", "2027-03-27T12:00Z", "2027-03-28T03:00+02"),
            ("30 2 * * *", "2027-10-30T12:00Z", "2027-10-31T02:30+02"),
            ("30 2 * * *", "2027-10-31T02:45+02", "2027-11-01T02:30+01"),
        ] {
            let calendar = in_berlin(schedule).calendar("w").unwrap();
            let opens = seconds(opens);
            assert_eq!(
                calendar.opening_after(seconds(after)),
                Some(opens),
                "{schedule} after {after}"
            );
            let is_open =
                [-1, 0, 4 * 3600 - 1, 4 * 3600].map(|later| calendar.is_open(opens + later));
            assert_eq!(
                is_open,
                [false, true, true, false],
                "{schedule} after {after}"
            );
        }
    }

    #[test]
    fn the_first_tuesday_is_told_from_a_schedule_that_only_looks_like_it() {
        for (schedule, is_misleading, opens) in [
            ("0 22 1-7 * 2", true, "2027-03-09T22:00+01"),
            ("0 22 */2 * TUE", true, "2027-03-09T22:00+01"),
            ("0 22 * * 2#1", false, "2027-04-06T22:00+02"),
            ("0 22 1-7 * +2", false, "2027-04-06T22:00+02"),
            ("0 22 1-7 * *", false, "2027-04-01T22:00+02"),
            ("0 22 ? * 2", false, "2027-03-09T22:00+01"),
        ] {
            let calendar = in_berlin(schedule).calendar("w").unwrap();
            let opening = calendar.opening_after(seconds("2027-03-08T12:00Z"));
            let found = (calendar.has_two_kinds_of_days(), opening);
            assert_eq!(found, (is_misleading, Some(seconds(opens))), "{schedule}");
        }
    }

    #[test]
    fn a_bad_window_names_its_field() {
        for schedule in [
            "",
            "tuesday",
            "0 22 * *",
            "0 0 22 * * 2",
            "0 25 * * *",
            "0 0 30 2 *",
            "*/0 * * * *",
            "@reboot",
            "TZ=UTC 0 0 * * *",
            "é é é é é",
        ] {
            let error = in_berlin(schedule).calendar("w").err();
            assert_eq!(error.unwrap().path, "w.schedule", "{schedule}");
        }
        for zone in [
            "",
            "Berlin",
            "Local",
            "+01:00",
            "Etc/Unknown",
            "../../etc/passwd",
        ] {
            let window = Window {
                time_zone: Some(zone.into()),
                ..in_berlin("0 0 * * *")
            };
            assert_eq!(
                window.calendar("w").err().unwrap().path,
                "w.timeZone",
                "{zone}"
            );
        }
    }
}
