// See forms.c.
pub struct Particle { pub mass: f64, pub position: [f64; 4], pub partner: usize, pub id: u32 }
pub struct Node { pub key: u64, pub next: Option<Box<Node>> }
pub struct World { pub step: u64, pub particles: Vec<Particle> }

// want: forms::Particle.partner
#[no_mangle]
pub fn in_slice(all: &[Particle], mut at: usize) -> usize { for _ in 0..all.len() { at = all[at].partner } at }

// want: forms::Particle.id
#[no_mangle]
pub fn by_iterator(all: &[Particle]) -> u32 { all.iter().fold(1u32, |sum, p| sum.wrapping_mul(3).wrapping_add(p.id)) }

// want: forms::Node.next forms::Node.key
#[no_mangle]
pub fn list(mut node: &Node) -> u64 { while let Some(next) = &node.next { node = next } node.key }

// want: forms::Particle.mass forms::World.particles*
#[no_mangle]
pub fn in_vector(world: &World, at: usize) -> f64 { world.particles[at].mass }
