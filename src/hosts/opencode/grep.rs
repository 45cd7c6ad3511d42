//! Takes the files that may not be read out of the grep tool's result.
//!
//! The result is a line with the count, then for each file its path and a colon, and its lines indented.

/// Returns the text that is left, and how many matches were taken out.
pub fn filter(result: &str, mut may_read: impl FnMut(&str) -> bool) -> (String, usize) {
    let mut kept = Vec::new();
    let mut shown = 0;
    let mut dropped = 0;
    let mut is_readable = true;
    for line in result.split('\n').skip(1) {
        if line.starts_with('/') {
            is_readable = line.strip_suffix(':').is_some_and(&mut may_read);
        }
        let is_match = line.starts_with("  Line ");
        if is_readable {
            kept.push(line);
            shown += usize::from(is_match);
        } else {
            dropped += usize::from(is_match);
        }
    }
    // The count would tell how much was found in those files.
    (format!("Found {shown} matches\n{}", kept.join("\n")), dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_goes_with_all_its_lines() {
        let result =
            "Found 3 matches\n/p/.env:\n  Line 1: A=1\n\n  Line 2: B=2\n\n\n/p/a.txt:\n  Line 1: /p/.env:\n";
        let expected = "Found 1 matches\n/p/a.txt:\n  Line 1: /p/.env:\n";
        assert_eq!(filter(result, |path| path != "/p/.env"), (expected.into(), 2));
    }
}
