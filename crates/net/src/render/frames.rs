//! Shows our scripts the frames that are of the page's site and not of its origin.
//!
//! No script may look into those. So each is copied by a script of its own, and the copy is hung on
//! its `<iframe>` in our world, where `trees.js` finds it.

use serde_json::{Value, json};

use super::cdp::Error;
use super::tab::Session;

const MAX_FRAMES: usize = 32;
const COPY: &str = "const main = () => [flattened()?.outerHTML ?? '', document.baseURI];";
const HANG: &str = "function ([html, href]) {
    this.copy = new DOMParser().parseFromString(html, 'text/html');
    this.copy.head.prepend(Object.assign(this.copy.createElement('base'), { href }));
}";

pub(super) async fn copy_all(session: &Session) -> Result<(), Error> {
    let tree: Value = session.call("Page.getFrameTree", json!({})).await?;
    let (mut waiting, mut foreign) = (vec![&tree["frameTree"]], Vec::new());
    while let Some(parent) = waiting.pop() {
        for child in parent["childFrames"].as_array().into_iter().flatten() {
            let origin = &child["frame"]["securityOrigin"];
            let is_loaded = origin.as_str().is_some_and(|it| it.starts_with("http"));
            if is_loaded && *origin != parent["frame"]["securityOrigin"] {
                foreign.push((&parent["frame"]["id"], &child["frame"]["id"]));
            }
            waiting.push(child);
        }
    }
    // A frame's copy is to hold those of its own frames.
    for (parent, frame) in foreign.into_iter().take(MAX_FRAMES).rev() {
        let copy: Value = session.run_in(frame, COPY, Value::Null).await?;
        let owner: Value = session.call("DOM.getFrameOwner", json!({"frameId": frame})).await?;
        let world = session.world(parent).await?;
        let node = json!({"backendNodeId": owner["backendNodeId"], "executionContextId": world});
        let node: Value = session.call("DOM.resolveNode", node).await?;
        let hang = json!({
            "objectId": node["object"]["objectId"],
            "functionDeclaration": HANG,
            "arguments": [{"value": copy}],
        });
        session.call::<Value>("Runtime.callFunctionOn", hang).await?;
    }
    Ok(())
}
