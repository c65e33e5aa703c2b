pub fn main() -> diomp_base::Result<u8> {
    Err(diomp_base::Error::argument("doctor is being written", "Wait"))
}
