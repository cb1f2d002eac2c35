//! Tests MCP with the messages that real clients send, which the official SDK would not write.

use serde_json::{Map, Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::service::Service;

/// Returns the whole JSON-RPC reply.
async fn exchange(service: &Service, method: &str, params: Value) -> Value {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let body = service.request(reqwest::Method::POST, "/mcp").json(&message).send().await.unwrap();
    let body = body.text().await.unwrap();
    let event = body.lines().filter_map(|line| line.strip_prefix("data:")).next_back();
    serde_json::from_str(event.unwrap_or(&body)).unwrap()
}

/// Returns the message if the tool failed.
async fn failure(service: &Service, tool: &Value, arguments: impl Into<Value>) -> Option<Value> {
    let mut reply =
        exchange(service, "tools/call", json!({"name": tool["name"], "arguments": arguments.into()})).await;
    assert!(reply["result"].is_object(), "{}: {reply}", tool["name"]);
    (reply["result"]["isError"] == true).then(|| reply["result"]["content"][0]["text"].take())
}

fn required(tool: &Value) -> Vec<&str> {
    tool["inputSchema"]["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

#[tokio::test]
async fn every_tool_takes_every_way_of_leaving_an_argument_out() {
    let host = MockHost::start(|_| Reply::Text("Done.")).await;
    let service = Service::start_with("none", &host.config(), &[("AFTERIMAGE_CONTROL__MODE", "auto")]).await;
    // While capture is paused, a wait fails at once.
    service.post("/api/pause", json!({})).await;
    let tools = exchange(&service, "tools/list", Value::Null).await["result"]["tools"].take();
    for params in [json!({"cursor": null, "_meta": null}), json!([])] {
        assert_eq!(exchange(&service, "tools/list", params).await["result"]["tools"], tools);
    }
    let mut optional_arguments = 0;
    for tool in tools.as_array().unwrap() {
        let properties = tool["inputSchema"]["properties"].as_object().unwrap();
        let required = required(tool);
        // A host's grammar takes the required arguments first, and a model writes them as they are listed.
        assert!(properties.keys().take(required.len()).eq(&required), "{tool}");
        assert!(properties.keys().skip(1).all(|name| name != "action"), "{tool}");

        let example = |name: &&str| match &properties[*name] {
            property if property["enum"].is_array() => property["enum"][0].clone(),
            property if property["type"] == "integer" => json!(999),
            _ => json!("f2"),
        };
        let mut given = Map::from_iter(required.iter().map(|name| (name.to_string(), example(name))));
        if tool["name"] == "pointer" {
            given.insert("text".into(), "Save".into());
        }
        let expected = failure(&service, tool, given.clone()).await;
        let left_out = Vec::from_iter(properties.keys().filter(|name| !given.contains_key(*name)));
        optional_arguments += left_out.len();
        for absent in
            [json!(null), json!(""), json!("null"), json!("None"), json!([]), json!(0), json!(false)]
        {
            let mut arguments = given.clone();
            arguments.extend(left_out.iter().map(|&name| (name.clone(), absent.clone())));
            if !left_out.is_empty() {
                assert_eq!(
                    failure(&service, tool, arguments).await,
                    expected,
                    "{} with {absent}",
                    tool["name"]
                );
            }
        }
        for no_object in [json!(null), json!(""), json!("{}"), json!([]), json!({"random_string": "dummy"})] {
            if given.is_empty() {
                assert_eq!(failure(&service, tool, no_object).await, expected, "{}", tool["name"]);
            }
        }
    }
    assert!(optional_arguments > 30, "{optional_arguments}");
}
