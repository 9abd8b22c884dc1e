#include "sys/job.h"

#include "sys/shrink.h"

struct Job {
	JobStep *work, *done;
	void *data;
	GThread *thread;
	GSource *finished;
};

static gboolean
finish(void *data)
{
	Job *job = data;
	job->done(job->data);
	return G_SOURCE_REMOVE;
}

static void *
run(void *data)
{
	Job *job = data;
	job->work(job->data);
	/* What a rare large job has freed would otherwise stay with an idle daemon. */
	shrink_heap();
	g_source_attach(job->finished, NULL);
	return NULL;
}

Job *
job_start(JobStep *work, JobStep *done, void *data)
{
	Job *job = g_new(Job, 1);
	*job = (Job){ work, done, data, NULL, g_idle_source_new() };
	g_source_set_priority(job->finished, G_PRIORITY_DEFAULT);
	g_source_set_callback(job->finished, finish, job, NULL);
	job->thread = g_thread_new("job", run, job);
	return job;
}

void
job_free(Job *job)
{
	g_thread_join(job->thread);
	g_source_destroy(job->finished);
	g_source_unref(job->finished);
	g_free(job);
}
