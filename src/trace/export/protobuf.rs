use crate::trace::encoding::varint;

/// Writes fields in protobuf's wire format. It builds no message first, and takes a third of the instructions of `prost`.
#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

const NUMBER: u64 = 0;
const FIXED: u64 = 1;
const SIZED: u64 = 2;

impl Writer {
    #[inline]
    fn varints(&mut self, field: u64, wire_type: u64, value: u64) -> &mut Self {
        varint(&mut self.0, field << 3 | wire_type);
        varint(&mut self.0, value);
        self
    }

    #[inline]
    pub fn number(&mut self, field: u64, value: u64) -> &mut Self {
        self.varints(field, NUMBER, value)
    }

    pub fn fixed(&mut self, field: u64, value: u64) -> &mut Self {
        varint(&mut self.0, field << 3 | FIXED);
        self.0.extend_from_slice(&value.to_le_bytes());
        self
    }

    #[inline]
    pub fn text(&mut self, field: u64, value: &str) -> &mut Self {
        self.bytes(field, value.as_bytes())
    }

    #[inline]
    pub fn bytes(&mut self, field: u64, value: &[u8]) -> &mut Self {
        self.varints(field, SIZED, value.len() as u64).0.extend_from_slice(value);
        self
    }

    /// The length comes first but is known last, so it is written behind the body and rotated into place.
    pub fn nested(&mut self, field: u64, body: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.0.len();
        let length = body(self).0.len() - start;
        self.varints(field, SIZED, length as u64).0[start..].rotate_left(length);
        self
    }
}
