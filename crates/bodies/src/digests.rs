//! The digests of a body: SHA-256 for its record, and whichever its list gives a checksum in.

use honeybee_core::entry::Checksum;
use honeybee_core::{Failure, Reason};
use md5::Md5;
use sha1::Sha1;
use sha2::digest::common::hazmat::SerializableState;
use sha2::{Digest, Sha256};

pub type Sha256Digest = [u8; 32];

#[derive(Clone)]
pub struct Digests {
    sha256: Sha256,
    md5: Option<Md5>,
    sha1: Option<Sha1>,
}

impl Digests {
    pub fn new(checksum: Option<&Checksum>) -> Self {
        Self {
            sha256: Sha256::new(),
            md5: matches!(checksum, Some(Checksum::Md5(_))).then(Md5::new),
            sha1: matches!(checksum, Some(Checksum::Sha1(_))).then(Sha1::new),
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.sha256.update(bytes);
        self.md5.iter_mut().for_each(|md5| md5.update(bytes));
        self.sha1.iter_mut().for_each(|sha1| sha1.update(bytes));
    }

    /// The state so far, for another process to go on from.
    pub fn save(&self) -> Vec<u8> {
        let mut state = self.sha256.serialize().to_vec();
        state.extend(self.md5.iter().flat_map(SerializableState::serialize));
        state.extend(self.sha1.iter().flat_map(SerializableState::serialize));
        state
    }

    /// `None` if `state` is not one that this build would have saved.
    pub fn restore(checksum: Option<&Checksum>, state: &[u8]) -> Option<Self> {
        fn read<T: SerializableState>(state: &[u8]) -> Option<T> {
            T::deserialize(state.try_into().ok()?).ok()
        }
        let mut digests = Self::new(checksum);
        let (first, second) = state.split_at_checked(digests.sha256.serialize().len())?;
        digests.sha256 = read(first)?;
        if let Some(md5) = &mut digests.md5 {
            *md5 = read(second)?;
        }
        if let Some(sha1) = &mut digests.sha1 {
            *sha1 = read(second)?;
        }
        Some(digests)
    }

    pub fn verify(self, checksum: Option<&Checksum>) -> Result<Sha256Digest, Failure> {
        let sha256: Sha256Digest = self.sha256.finalize().into();
        let (name, expected, actual) = match checksum {
            None => return Ok(sha256),
            Some(Checksum::Md5(sum)) => {
                ("MD5", sum, self.md5.unwrap_or_default().finalize().to_vec())
            }
            Some(Checksum::Sha1(sum)) => {
                ("SHA-1", sum, self.sha1.unwrap_or_default().finalize().to_vec())
            }
            Some(Checksum::Sha256(sum)) => ("SHA-256", sum, sha256.to_vec()),
        };
        if *expected == actual {
            return Ok(sha256);
        }
        let (expected, actual) = (hex::encode(expected), hex::encode(actual));
        let error = format!("its {name} is {actual}, and the list says {expected}");
        Err(Failure::new(Reason::Checksum, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Queued downloads hold these states, so a new version of a hash crate must not change them.
    #[test]
    fn a_saved_state_has_a_fixed_form_and_goes_on_to_the_right_digest() {
        let md5 = Checksum::Md5(hex::decode("900150983cd24fb0d6963f7d28e17f72").unwrap());
        let sha1 = Checksum::Sha1(hex::decode("a9993e364706816aba3e25717850c26c9cd0d89d").unwrap());
        for (checksum, form) in [(md5, "65acf2f6c1adb1a4"), (sha1, "e135f6c09cfa8173")] {
            let mut digests = Digests::new(Some(&checksum));
            digests.update(b"a");
            let state = digests.save();
            assert_eq!(hex::encode(&Sha256::digest(&state)[..8]), form);
            let mut digests = Digests::restore(Some(&checksum), &state).unwrap();
            digests.update(b"bc");
            assert!(hex::encode(digests.verify(Some(&checksum)).unwrap()).starts_with("ba7816bf"));
        }
    }
}
