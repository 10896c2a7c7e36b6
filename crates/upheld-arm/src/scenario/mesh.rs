//! The vertices of a mesh file. One that is missed would leave a part of the arm out of the proof.

use std::path::Path;

use glam::DVec3;

use super::collada;
use crate::Result;
use crate::error::{invalid, require};

const STL_HEADER_BYTES: usize = 84;
const STL_TRIANGLE_BYTES: usize = 50;

pub fn vertices(path: &Path, bytes: &[u8]) -> Result<Vec<DVec3>> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("stl") => stl(bytes),
        Some("obj") => obj(&String::from_utf8_lossy(bytes)),
        Some("dae") => collada::vertices(&String::from_utf8_lossy(bytes)),
        _ => Err(invalid!("expected a name that ends in .stl, .obj or .dae")),
    }
}

/// A binary header may begin with `solid` too, but its count of triangles has a zero byte, which text never has.
fn stl(bytes: &[u8]) -> Result<Vec<DVec3>> {
    let Some((header, rest)) = bytes.split_first_chunk::<STL_HEADER_BYTES>().filter(|(header, _)| header.contains(&0))
    else {
        return text_stl(&String::from_utf8_lossy(bytes));
    };
    let ([.., a, b, c, d], (triangles, tail)) = (*header, rest.as_chunks::<STL_TRIANGLE_BYTES>());
    let (promised, found) = (u32::from_le_bytes([a, b, c, d]) as usize, triangles.len());
    require!(promised <= found, "it is cut off, after {found} of its {promised} triangles");
    // Some writers leave the count at zero.
    require!(promised == found || tail.trim_ascii().is_empty(), "it is cut off inside a triangle");
    let number = |corner: &[u8], axis: usize| f64::from(f32::from_le_bytes(corner.as_chunks().0[axis]));
    let corners = triangles.iter().flat_map(|triangle| triangle[12..].as_chunks::<12>().0);
    Ok(corners.map(|corner| [0, 1, 2].map(|axis| number(corner, axis)).into()).collect())
}

fn text_stl(text: &str) -> Result<Vec<DVec3>> {
    const FACET: &str = "facet normal * * * outer loop vertex # # # vertex # # # vertex # # # endloop endfacet";
    let (pattern, mut place): (Vec<_>, _) = (FACET.split(' ').collect(), 0);
    let (mut numbers, mut is_ended) = (Vec::new(), false);
    for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        let line = line.trim().to_ascii_lowercase();
        if place == 0 && (line.starts_with("solid") || line.starts_with("endsolid")) {
            is_ended = line.starts_with("end");
            continue;
        }
        for word in line.split_whitespace() {
            match pattern[place] {
                "*" => {}
                "#" => numbers.push(word.parse().map_err(|_| invalid!("expected three numbers in `{line:.80}`"))?),
                keyword => {
                    require!(word == keyword, "expected `{keyword}` in `{line:.80}`");
                }
            }
            (place, is_ended) = ((place + 1) % pattern.len(), false);
        }
    }
    require!(is_ended, "it is cut off before its `endsolid`");
    Ok(numbers.as_chunks::<3>().0.iter().copied().map(DVec3::from).collect())
}

/// All that it lists. A vertex's weight does not move it.
fn obj(text: &str) -> Result<Vec<DVec3>> {
    // A comment may end in a backslash, as a Windows folder does, and must not take the next line with it.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let lines: Vec<_> = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default()).collect();
    let (mut vertices, mut has_faces) = (Vec::new(), false);
    for line in lines.join("\n").replace("\\\n", " ").lines() {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("v") => {
                let [Some(x), Some(y), Some(z)] = [(); 3].map(|()| words.next()?.parse().ok()) else {
                    return Err(invalid!("expected three numbers in `{line:.80}`"));
                };
                vertices.push(DVec3::new(x, y, z));
            }
            Some("f") => has_faces = true,
            Some(word @ ("surf" | "call")) => return Err(invalid!("`{word}` is not read; export the mesh as STL")),
            _ => {}
        }
    }
    require!(has_faces, "it has no faces, so it is empty or cut off");
    Ok(vertices)
}
