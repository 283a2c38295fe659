//! The data members of a CUDA struct. They must come before its functions.

/// Each type of `prelude.cuh`, with its name in Rust and its size.
const NUMBERS: [(&str, &str, usize); 8] = [
    ("u8", "u8", 1),
    ("u16", "u16", 2),
    ("u32", "u32", 4),
    ("u64", "u64", 8),
    ("i32", "i32", 4),
    ("i64", "i64", 8),
    ("float", "f32", 4),
    ("double", "f64", 8),
];
const POINTER_BYTES: usize = 8;

pub struct Member {
    pub name: String,
    pub rust_type: String,
    /// Unless it depends on another struct or on a constant.
    pub bytes: Option<usize>,
}

pub fn of(text: &str, name: &str) -> Option<Vec<Member>> {
    let start = format!("struct {name} {{");
    let mut lines = text.lines().map(|line| line.split("//").next().unwrap_or_default());
    lines.find(|line| line.trim_end() == start)?;
    let is_data = |line: &&str| {
        !["}", "__device__", "template"].iter().any(|end| line.trim().starts_with(end))
    };
    let body = Vec::from_iter(lines.take_while(is_data)).join(" ").replace("const ", "");
    let mut members = Vec::new();
    for declaration in body.split(';').map(str::trim) {
        if declaration.is_empty() || declaration.starts_with("static ") {
            continue;
        }
        let (ty, declarators) = declaration.split_at(declaration.find([' ', '*'])?);
        members.extend(declarators.split(',').map(|declarator| member(ty, declarator)));
    }
    Some(members)
}

/// A `declarator` is like `* inputs[3]` or `count = 0`.
fn member(ty: &str, declarator: &str) -> Member {
    let number = NUMBERS.iter().find(|(name, ..)| *name == ty);
    let mut rust_type = number.map_or(ty, |(_, name, _)| name).to_owned();
    let mut bytes = number.map(|&(.., bytes)| bytes);
    if declarator.contains('*') {
        (rust_type, bytes) = (format!("Pointer<'a, {rust_type}>"), Some(POINTER_BYTES));
    }
    let mut parts = declarator.split('=').next().unwrap_or_default().split('[');
    let name = parts.next().unwrap_or_default().trim_matches([' ', '*']).into();
    for length in parts.rev().map(|part| part.trim_matches([' ', ']'])) {
        rust_type = format!("[{rust_type}; {length}]");
        bytes = bytes.zip(length.parse::<usize>().ok()).map(|(each, length)| each * length);
    }
    Member { name, rust_type, bytes }
}

#[cfg(test)]
mod tests {
    #[test]
    fn members_are_read_up_to_the_first_function() {
        let text = "struct Jobs {\n};\nstruct Job {\n    static constexpr u32 N = 2;\n\
                    const double *a, *b[3]; // one; two\n    u32 count = 0, sizes[N][2];\n    Row* rows;\n\n\
                    __device__ u32 f() const;\n    u32 local;\n};";
        let members = super::of(text, "Job").unwrap();
        let found = members.iter().map(|member| (&*member.name, &*member.rust_type, member.bytes));
        assert_eq!(
            Vec::from_iter(found),
            [
                ("a", "Pointer<'a, f64>", Some(8)),
                ("b", "[Pointer<'a, f64>; 3]", Some(24)),
                ("count", "u32", Some(4)),
                ("sizes", "[[u32; 2]; N]", None),
                ("rows", "Pointer<'a, Row>", Some(8)),
            ]
        );
        assert!(super::of(text, "Row").is_none());
    }
}
