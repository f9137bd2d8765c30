//! `/v1/jobs`: submitting, following, cancelling and deleting.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{Stream, stream};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{
    Api, Shared,
    auth::Caller,
    datasets::import_task,
    extract::{PAGE_SIZE, Page, Path, Query},
    intake::Intake,
    waiting::{Wait, tagged},
};
use crate::{
    analysis::{self, Analysis, fields},
    error::{Error, Result},
    formats::ImportOptions,
    jobs::Work,
    progress::Position,
    store::{Listing, Owner, Role, Status, Submission, Task},
};

/// An event stream looks again this often or a little sooner, since a queue moves without news of each job in it.
const STREAM_REFRESH: Duration = Duration::from_secs(2);

#[derive(Serialize, ToSchema)]
pub struct Job {
    id: String,
    kind: String,
    name: Option<String>,
    /// The ID of its data set.
    dataset: String,
    status: Status,
    progress: Position,
    /// From 1, while it is queued.
    queue_position: Option<usize>,
    created_at: String,
    started_at: Option<String>,
    finished_at: Option<String>,
    error: Option<Error>,
    #[schema(value_type = Object)]
    parameters: Value,
    links: BTreeMap<&'static str, String>,
}

#[derive(Default, Deserialize, ToSchema, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct JobFilter {
    /// Only jobs in this state.
    #[schema(inline)]
    #[param(inline)]
    status: Option<Status>,
    /// Only jobs of this kind.
    kind: Option<String>,
    /// Only jobs on this data set.
    dataset: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
    /// Items on a page: by default 100.
    #[schema(minimum = 1, maximum = 1000)]
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

impl Api {
    fn job(&self, task: Task) -> Job {
        let (address, dataset) = (format!("/v1/jobs/{}", task.id), task.dataset.clone().unwrap_or_default());
        let parts = [
            ("self", ""),
            ("events", "/events"),
            ("result", "/result"),
            ("groups", "/groups"),
            ("files", "/files"),
            ("report", "/files/report.html"),
        ];
        let links = parts.into_iter().map(|(name, end)| (name, format!("{address}{end}")));
        let mut parameters = serde_json::from_str::<Value>(&task.work).unwrap_or_default()["analyse"].take();
        parameters.as_object_mut().map(|parameters| parameters.shift_remove("kind"));
        Job {
            progress: self.progress(&task),
            queue_position: (task.status == Status::Queued).then(|| self.pool.board.queue_position(&task.id)),
            links: links.chain([("dataset", format!("/v1/datasets/{dataset}"))]).collect(),
            id: task.id,
            kind: task.kind,
            name: task.name,
            dataset,
            status: task.status,
            created_at: task.created_at,
            started_at: task.started_at,
            finished_at: task.finished_at,
            error: task.error.map(|error| error.0),
            parameters,
        }
    }

    pub async fn await_job(&self, owner: Owner, id: &str, seconds: Option<f64>) -> Result<Task> {
        self.wait_for(Wait { wait: seconds }, id, || self.pool.store.task(owner, Role::Job, id), |task| task).await
    }

    pub(super) async fn accepted(&self, task: Task, wait: Wait) -> Result<Response> {
        let job =
            self.job(if wait.wait.is_some() { self.await_job(task.owner, &task.id, wait.wait).await? } else { task });
        Ok((StatusCode::ACCEPTED, [(header::LOCATION, job.links["self"].clone())], Json(job)).into_response())
    }

    pub(super) async fn submit_job(&self, owner: Owner, mut intake: Intake<'_>) -> Result<Task> {
        let idempotency = intake.idempotency();
        if let Some(earlier) = self.pool.store.replay(owner, idempotency.as_ref()).await? {
            return Ok(earlier);
        }
        let mut take_text = |name: &str| match intake.fields.shift_remove(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(Error::invalid_parameter(name, format!("takes text, not `{other}`."))),
        };
        let (kind, dataset) = (take_text("kind")?, take_text("dataset")?);
        let names = || analysis::kinds().iter().map(|kind| kind.name).collect::<Vec<_>>().join(", ");
        let kind = analysis::kind(
            &kind.ok_or_else(|| Error::invalid_parameter("kind", format!("is required: one of {}.", names())))?,
        )?;
        intake.fetch_named_files().await?;
        let options: ImportOptions = fields::take(&mut intake.fields)?;
        if let Some(file) = intake.files("model").first() {
            intake.fields.insert("model".into(), file.name.as_str().into());
        }
        let analysis = Analysis::parse(kind, std::mem::take(&mut intake.fields))?;
        let staging = self.pool.store.folders.stage()?;
        if let Some(model) = analysis.model() {
            self.attach_model(owner, &intake, model, &staging).await?;
        }

        let name = analysis.name().map(String::from);
        let brings_data = !intake.files("matrix").is_empty()
            || !intake.files("cells").is_empty()
            || options != ImportOptions::default();
        let mut tasks = match &dataset {
            None if !brings_data => return Err(Error::invalid_parameter("dataset", "or a `matrix` file is required.")),
            None => vec![import_task(&mut intake, options, name.clone())?],
            Some(_) if brings_data => {
                let advice =
                    "goes without files and import options. To change a data set, use its `columns` or `reimport`.";
                return Err(Error::invalid_parameter("dataset", advice));
            }
            Some(id) => {
                let record = self.pool.store.dataset(owner, id).await?;
                if let Some(summary) = self.summary(&record).await?.filter(|_| record.latest.status.has_ended()) {
                    analysis.check_against(&summary)?;
                    self.pool.memory_for(&analysis, &summary)?;
                }
                Vec::new()
            }
        };
        tasks.push(Work::Analyse(Box::new(analysis)).into_task(staging, name)?);
        self.pool.submit(Submission { dataset, idempotency, ..intake.submission(tasks) }).await
    }
}

/// Submit a job
///
/// As JSON on a data set, or as a multipart form that brings its own files.
#[utoipa::path(post, path = "/v1/jobs", tag = "Jobs",
    params(Wait, ("Idempotency-Key" = Option<String>, Header, description = "A retry with the same key returns the same job.")),
    responses((status = 202, body = Job, description = "Stored; it will survive a restart")))]
pub async fn create_job(
    State(api): Shared,
    Extension(caller): Caller,
    Query(wait): Query<Wait>,
    request: Request,
) -> Result<Response> {
    let intake = Intake::read(&api, &caller.user, request, &["matrix", "cells", "model"]).await?;
    api.accepted(api.submit_job(caller.user.id, intake).await?, wait).await
}

/// List your jobs, newest first
#[utoipa::path(get, path = "/v1/jobs", tag = "Jobs", params(JobFilter), responses((status = 200, body = Page<Job>, description = "A page")))]
pub async fn list_jobs(
    State(api): Shared,
    Extension(caller): Caller,
    Query(filter): Query<JobFilter>,
) -> Result<Json<Page<Job>>> {
    let (limit, kind) = (
        filter.limit.unwrap_or(PAGE_SIZE),
        filter.kind.as_deref().map(analysis::kind).transpose()?.map(|kind| kind.name),
    );
    let listing = Listing {
        status: filter.status,
        kind,
        dataset: filter.dataset.as_deref(),
        after: filter.after.as_deref(),
        limit: limit + 1,
    };
    let tasks = api.pool.store.tasks(caller.user.id, Role::Job, &listing).await?;
    Ok(Json(Page::of(tasks.into_iter().map(|task| api.job(task)).collect(), limit, |job| job.id.clone())))
}

/// See how a job stands
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "Jobs", params(("id" = String, Path), Wait),
    responses((status = 200, body = Job, description = "The job"), (status = 304, description = "Unchanged")))]
pub async fn get_job(
    State(api): Shared,
    Extension(caller): Caller,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
) -> Result<Response> {
    tagged(&headers, &api.job(api.await_job(caller.user.id, &id, wait.wait).await?))
}

/// Follow a job
///
/// Server-sent events, each of which is the job as JSON. The stream ends when the job does.
#[utoipa::path(get, path = "/v1/jobs/{id}/events", tag = "Jobs", params(("id" = String, Path)),
    responses((status = 200, content_type = "text/event-stream", description = "The events")))]
pub async fn job_events(
    State(api): Shared,
    Extension(caller): Caller,
    Path(id): Path<String>,
) -> Result<impl IntoResponse> {
    api.pool.store.task(caller.user.id, Role::Job, &id).await?;
    // A proxy must pass each event on at once.
    Ok(([("x-accel-buffering", "no")], Sse::new(events(api, caller.user.id, id)).keep_alive(KeepAlive::default())))
}

fn events(api: Arc<Api>, owner: Owner, id: String) -> impl Stream<Item = Result<Event, Infallible>> {
    let start = Some((api.pool.board.listen(), String::new()));
    stream::unfold(start, move |state| {
        let (api, id) = (api.clone(), id.clone());
        async move {
            let (mut listener, sent) = state?;
            loop {
                let job = api.job(api.pool.store.task(owner, Role::Job, &id).await.ok()?);
                let json = serde_json::to_string(&job).ok()?;
                if json != sent {
                    return Some((
                        Ok(Event::default().data(&json)),
                        (!job.status.has_ended()).then_some((listener, json)),
                    ));
                }
                let watched = [id.as_str(), &job.dataset];
                tokio::select! {
                    () = listener.news_of(&watched) => {}
                    // Streams that were opened together must not all wake together.
                    () = tokio::time::sleep(STREAM_REFRESH.mul_f64(rand::random_range(0.5..1.0))) => {}
                    () = api.pool.stopped() => return None,
                }
            }
        }
    })
}

/// Cancel a job that has not ended
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "Jobs", params(("id" = String, Path)), responses((status = 200, body = Job, description = "Cancelled")))]
pub async fn cancel_job(State(api): Shared, Extension(caller): Caller, Path(id): Path<String>) -> Result<Json<Job>> {
    api.pool.cancel(caller.user.id, &id).await?;
    Ok(Json(api.job(api.pool.store.task(caller.user.id, Role::Job, &id).await?)))
}

/// Delete a job and its results, stopping it if need be
///
/// Its data set stays.
#[utoipa::path(delete, path = "/v1/jobs/{id}", tag = "Jobs", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_job(State(api): Shared, Extension(caller): Caller, Path(id): Path<String>) -> Result<StatusCode> {
    api.pool.delete_job(caller.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
