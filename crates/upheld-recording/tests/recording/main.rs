mod clocks;
mod corpus;
mod damage;
mod folders;
mod keys;
mod ordering;
mod peers;
mod support;
