//! Finding a tool by name, and giving it typed arguments.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Access, Agent, Context, Output, TIMEOUT, Tool, ToolError};
use crate::evidence::{Delivery, Evidence, Progress};
use crate::model::ToolSpec;

#[derive(Debug, Serialize)]
pub struct Listing {
    #[serde(flatten)]
    spec: ToolSpec,
    access: Access,
    agents: &'static [Agent],
}

#[derive(Default)]
pub struct Registry(Vec<(Listing, Box<dyn AnyTool>)>);

impl Registry {
    pub(super) fn with<T: Tool>(mut self, tool: T) -> Self {
        let spec = ToolSpec { name: T::NAME, description: T::DESCRIPTION, parameters: schema::<T>() };
        self.0.push((Listing { spec, access: T::ACCESS, agents: T::AGENTS }, Box::new(tool)));
        self
    }

    pub fn listings(&self) -> Vec<&Listing> {
        self.0.iter().map(|(listing, _)| listing).collect()
    }

    /// Always in the same order, so that a host's prompt cache holds.
    pub fn specs(&self, agent: Agent) -> Vec<ToolSpec> {
        self.offered(Some(agent)).map(|(listing, _)| listing.spec.clone()).collect()
    }

    /// `arguments` is JSON text; none at all means no arguments.
    pub async fn call(&self, name: &str, arguments: &str, context: Context) -> Result<Output, ToolError> {
        let Some((_, tool)) = self.offered(context.agent).find(|(listing, _)| listing.spec.name == name)
        else {
            let known: Vec<_> = self.offered(context.agent).map(|(listing, _)| listing.spec.name).collect();
            return Err(ToolError::Unknown {
                name: name.chars().take(64).collect(),
                known: known.join(", "),
            });
        };
        let arguments = match serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments })
        {
            Ok(object @ Value::Object(_)) => object,
            Ok(Value::Null) => json!({}),
            Ok(_) => return Err(ToolError::BadArguments("the arguments must be a JSON object".into())),
            Err(error) => {
                return Err(ToolError::BadArguments(format!("the arguments are not valid JSON: {error}")));
            }
        };
        tool.call(arguments, context).await
    }

    /// One complete result, for the token's holder.
    pub async fn call_directly(&self, name: &str, arguments: &str) -> Result<Evidence, ToolError> {
        let context = Context { agent: None, delivery: Delivery::Final, progress: Progress::default() };
        let result = async {
            match self.call(name, arguments, context).await? {
                Output::Done(evidence) => Ok(evidence),
                Output::Staged(mut sequence) => Ok(sequence.advance().await?),
            }
        };
        tokio::time::timeout(TIMEOUT, result).await.unwrap_or(Err(ToolError::TimedOut))
    }

    fn offered(&self, agent: Option<Agent>) -> impl Iterator<Item = &(Listing, Box<dyn AnyTool>)> {
        self.0.iter().filter(move |(listing, _)| agent.is_none_or(|agent| listing.agents.contains(&agent)))
    }
}

/// A tool with its argument type hidden.
trait AnyTool: Send + Sync {
    fn call(&self, arguments: Value, context: Context) -> BoxFuture<'_, Result<Output, ToolError>>;
}

impl<T: Tool> AnyTool for T {
    fn call(&self, arguments: Value, context: Context) -> BoxFuture<'_, Result<Output, ToolError>> {
        async {
            let arguments = serde_path_to_error::deserialize(arguments);
            self.run(arguments.map_err(|error| ToolError::BadArguments(error.to_string()))?, context).await
        }
        .boxed()
    }
}

/// Plain and self-contained, because hosts turn it into a grammar and models read it as text.
fn schema<T: Tool>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T::Arguments>();
    schema.remove("title");
    // Some chat templates fail on a tool that has none.
    schema.ensure_object().entry("properties").or_insert_with(|| json!({}));
    schema.to_value()
}
