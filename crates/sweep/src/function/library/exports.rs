//! What is added to a user's file, to export the address of a function and to tell its signature.

use super::loaded::C_EXPORTS;

/// The last exists only where the compiler defines `__FLT16_MAX__`.
const NUMBER_TYPES: [&str; 14] = [
    "float",
    "double",
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
    "long long",
    "unsigned long long",
    "_Float16",
];
const LENGTH_TYPES: [&str; 4] = ["int", "unsigned", "long", "unsigned long"];

/// The result and the parameters of each usual signature.
fn usual_signatures() -> Vec<(&'static str, String)> {
    let mut all = Vec::new();
    for number in NUMBER_TYPES {
        for result in NUMBER_TYPES {
            all.extend([(result, number.into()), (result, format!("{number}, {number}"))]);
        }
        let (source, target) = (format!("const {number}*"), format!("{number}*"));
        let sources = format!("{source}, {source}");
        let orders = [&source, &sources]
            .map(|read| [format!("{read}, {target}"), format!("{target}, {read}")]);
        for arrays in orders.as_flattened().iter().chain([&target]) {
            for length in LENGTH_TYPES {
                all.push(("void", format!("{arrays}, {length}")));
                all.push(("void", format!("{length}, {arrays}")));
            }
        }
    }
    all
}

/// The `case` for each pointer type and its signature, as far as the compiler has the types.
fn cases(case: impl Fn(&str, &str) -> String) -> String {
    let guarded = |(result, parameters): (&str, String)| {
        let case =
            case(&format!("{result} (*)({parameters})"), &format!("\"{result}({parameters})\""));
        let condition = if case.contains("_Float16") { "defined __FLT16_MAX__" } else { "1" };
        format!("#if {condition}\n{case}\n#endif\n")
    };
    usual_signatures().into_iter().map(guarded).collect()
}

/// The two [`C_EXPORTS`]. The signature is empty unless it is a usual one.
fn definitions(linkage: &str, function: &str, its_signature: &str) -> String {
    let [entry, signature] = C_EXPORTS;
    format!(
        "#pragma GCC visibility push(default)\n\
         {linkage} void (*{entry}(void))(void);\n\
         {linkage} const char* {signature}(void);\n\
         void (*{entry}(void))(void) {{ return (void (*)(void)){function}; }}\n\
         const char* {signature}(void) {{ return {its_signature}; }}\n"
    )
}

pub fn in_c(function: &str) -> String {
    let cases = cases(|pointer, signature| format!("{pointer}: {signature},"));
    let signature = format!("__extension__ _Generic(&{function},\n{cases}default: \"\")");
    format!("extern __typeof__({function}) {function};\n") + &definitions("", function, &signature)
}

pub fn in_cpp(function: &str) -> String {
    let overload = |parameter: &str, signature: &str| {
        format!("inline const char* statemill_name({parameter}) {{ return {signature}; }}")
    };
    let overloads = cases(overload).replace("_Bool", "bool") + &overload("...", "\"\"") + "\n";
    overloads + &definitions("extern \"C\"", function, &format!("statemill_name({function})"))
}
