//! Derives Rust structs from those of the CUDA kernels, so that the two cannot drift apart.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

mod members;

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Fields, Ident, ItemStruct, LitStr, Result, Token, Type, parse_quote};

/// Gives a struct the data members of the one in a CUDA file, with C's layout.
///
/// `#[from_cuda("walk.cu")]` looks beside the Rust file for a struct of the same name, and
/// `#[from_cuda("walk.cu", Name)]` for another. A `T*` becomes a `Pointer<'a, T>`, and any type that
/// is no number keeps its name. Where Rust has another type for a member, list that member in the
/// struct. It must have the same size.
#[proc_macro_attribute]
pub fn from_cuda(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item).unwrap_or_else(|error| error.into_compile_error().into())
}

fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut item: ItemStruct = syn::parse(item)?;
    let file_and_name = |input: ParseStream| {
        let file: LitStr = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok((file, input.parse::<Option<Ident>>()?))
    };
    let (file, name) = file_and_name.parse(arguments)?;
    let name = name.unwrap_or(item.ident.clone()).to_string();
    let beside = proc_macro::Span::call_site().local_file().unwrap_or_default();
    let text = std::fs::read_to_string(beside.with_file_name(file.value()))
        .map_err(|error| Error::new(file.span(), error))?;
    let members = members::of(&text, &name)
        .ok_or_else(|| Error::new(file.span(), format!("it has no struct {name}")))?;

    let mut listed = Vec::from_iter(std::mem::replace(&mut item.fields, Fields::Unit));
    let (mut fields, mut checks) = (Vec::new(), Vec::new());
    let (visibility, doc) = (&item.vis, format!("See `{}`.", file.value()));
    for member in members {
        let name = format_ident!("{}", member.name);
        let mut ty: Type = syn::parse_str(&member.rust_type)?;
        if let Some(place) = listed.iter().position(|field| field.ident.as_ref() == Some(&name)) {
            ty = listed.remove(place).ty;
            let is_concrete = item.generics.type_params().next().is_none();
            if let Some(bytes) = member.bytes.filter(|_| is_concrete) {
                checks.push(quote!(assert!(size_of::<#ty>() == #bytes);));
            }
        }
        fields.push(quote!(#[doc = #doc] #visibility #name: #ty));
    }
    if let Some(stray) = listed.first() {
        return Err(Error::new_spanned(stray, format!("CUDA's {name} has no such member")));
    }
    item.fields = Fields::Named(parse_quote!({ #(#fields),* }));
    item.semi_token = None;
    let lifetimes = item.generics.lifetimes();
    let expanded = quote! {
        #[repr(C)]
        #item
        const _: () = {
            // This makes Cargo build again when the file changes.
            let _ = include_str!(#file);
            #[allow(clippy::extra_unused_lifetimes)]
            const fn check_sizes<#(#lifetimes),*>() { #(#checks)* }
            check_sizes();
        };
    };
    Ok(expanded.into())
}
