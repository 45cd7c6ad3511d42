//! What `sdc watch` shows. The logs are followed as they grow, and their signatures are not checked.

mod budget;
mod changes;
mod draw;
mod event;
mod follow;
mod page;
mod row;
mod style;
mod table;
mod view;

pub use follow::Follower;
pub use view::{Key, View};
