//! The methods that let other threads run copies of a machine.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::registers::field;
use super::{constants, number};
use crate::machine::Program;

/// The state and the globals are the first parts, and then come the registers that have a role.
pub fn methods(program: &Program, globals: &[Ident]) -> TokenStream {
    let roles = program.roles();
    let sibling = quote! {
        fn sibling(&self) -> Option<Box<dyn drive::Machine>> {
            Some(Box::new(Self::new(self.shared.context.clone())))
        }
    };
    if roles.is_empty() {
        let reads_documents = program.data.query.stylesheet.is_some() && program.has_siblings();
        return if reads_documents {
            sibling
        } else {
            TokenStream::new()
        };
    }
    let registers = BTreeSet::from_iter(roles.values().flatten().map(|(register, _)| *register));
    let registers = Vec::from_iter(registers);
    let fixed = 1 + globals.len();
    let arms = roles.iter().map(|(state, roles)| {
        let roles = roles.iter().map(|(register, role)| {
            let index = fixed + registers.partition_point(|other| other < register);
            let (index, role) = (number(index), constants::variant(role));
            quote!((#index, value::Role::#role))
        });
        let state = number(*state);
        quote!(#state => &[#(#roles),*],)
    });
    let (fields, fixed) = (registers.iter().copied().map(field), number(fixed));
    quote! {
        #sibling

        fn parts(&mut self) -> Vec<&mut dyn value::Part> {
            Vec::from([
                &mut self.states[0] as &mut dyn value::Part,
                #(&mut self.shared.#globals,)*
                #(&mut self.#fields,)*
            ])
        }

        fn roles(&self) -> Option<Vec<(usize, value::Role)>> {
            let registers: &[(usize, value::Role)] = match self.states[0] {
                #(#arms)*
                _ => return None,
            };
            let fixed = (0..#fixed).map(|index| (index, value::Role::Compared));
            Some(fixed.chain(registers.iter().copied()).collect())
        }
    }
}
