/* Looks addresses up. A look-up cannot be interrupted, so its thread is left behind if it is late.
 */
#include <netdb.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "source/log/private.h"

enum { THREADS = 16 };

struct question {
	const char *address; /* the log's, which only the caller's thread may use */
	char copy[FS_LOG_MAX_NAME], name[FS_LOG_HOST_SIZE];
};

/* The last of its users frees it. */
struct survey {
	pthread_mutex_t lock;
	pthread_cond_t finished;
	fs_log_resolver *resolver;
	uint32_t count, asked, answered, users;
	struct question questions[];
};

bool fs_log_system_resolver(const char *address, char name[FS_LOG_HOST_SIZE])
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *info;

	if (getaddrinfo(address, NULL, &hints, &info))
		return false;
	int status = getnameinfo(info->ai_addr, info->ai_addrlen, name, FS_LOG_HOST_SIZE, NULL, 0,
				 NI_NAMEREQD);

	freeaddrinfo(info);
	return !status;
}

/* Call it with the lock held. */
static void leave(struct survey *survey)
{
	survey->users--;
	bool last = !survey->users;

	pthread_mutex_unlock(&survey->lock);
	if (last) {
		pthread_cond_destroy(&survey->finished);
		pthread_mutex_destroy(&survey->lock);
		free(survey);
	}
}

static void *ask(void *context)
{
	struct survey *survey = context;
	char name[FS_LOG_HOST_SIZE];

	pthread_mutex_lock(&survey->lock);
	while (survey->asked < survey->count) {
		struct question *question = &survey->questions[survey->asked];

		survey->asked++;
		pthread_mutex_unlock(&survey->lock);
		bool found = survey->resolver(question->copy, name);

		pthread_mutex_lock(&survey->lock);
		if (found)
			memcpy(question->name, name, strnlen(name, sizeof(name) - 1));
		survey->answered++;
		if (survey->answered == survey->count)
			pthread_cond_signal(&survey->finished);
	}
	leave(survey);
	return NULL;
}

static bool is_explained(const struct fs_log_reader *reader, const char *address)
{
	return address && fs_log_tied(reader, FS_LOG_TIE_ADDRESS, (uintptr_t)address);
}

static void list_questions(struct fs_log_reader *reader, struct survey *survey)
{
	struct fs_log *log = reader->log;
	struct fs_map listed = { 0 };

	for (uint32_t i = 0; i < log->count; i++) {
		const struct fs_log_end *peer = &log->entries[i].peer;
		const char *address = peer->socket_address ?: peer->address;

		/* No name server knows a link-local address. */
		if (peer->host || !address || fs_starts_with(address, "fe80:") ||
		    is_explained(reader, address) || is_explained(reader, peer->address) ||
		    fs_map_get(&listed, (uintptr_t)address) != FS_NONE)
			continue;
		if (fs_map_put(&listed, (uintptr_t)address, 0))
			reader->out_of_memory = true;
		log->unresolved++;
		if (survey->count < FS_LOG_MAX_RESOLVED) {
			survey->questions[survey->count].address = address;
			memcpy(survey->questions[survey->count].copy, address, strlen(address));
			survey->count++;
		}
	}
	fs_map_free(&listed);
}

static void start_threads(struct survey *survey)
{
	pthread_t thread;

	for (uint32_t i = 0; i < FS_MIN(survey->count, THREADS); i++) {
		if (pthread_create(&thread, NULL, ask, survey))
			break;
		pthread_detach(thread);
		survey->users++;
	}
}

static void await_answers(struct survey *survey, unsigned deadline_ms)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	int64_t ns = deadline.tv_nsec + deadline_ms * INT64_C(1000000);

	deadline.tv_sec += ns / 1000000000;
	deadline.tv_nsec = ns % 1000000000;
	while (survey->answered < survey->count && survey->users > 1)
		if (pthread_cond_timedwait(&survey->finished, &survey->lock, &deadline))
			break;
	survey->asked = survey->count; /* so that no more are sent */
}

void fs_log_resolve(struct fs_log_reader *reader, fs_log_resolver *resolver, unsigned deadline_ms)
{
	size_t most = FS_MIN(reader->log->count, FS_LOG_MAX_RESOLVED);
	struct survey *survey = calloc(1, sizeof(*survey) + most * sizeof(struct question));
	pthread_condattr_t attributes;

	if (!survey) {
		reader->out_of_memory = true;
		return;
	}
	survey->resolver = resolver;
	survey->users = 1;
	pthread_mutex_init(&survey->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&survey->finished, &attributes);
	pthread_condattr_destroy(&attributes);
	list_questions(reader, survey);

	pthread_mutex_lock(&survey->lock);
	start_threads(survey);
	await_answers(survey, deadline_ms);
	for (uint32_t i = 0; i < survey->count; i++) {
		const char *host = fs_log_host(reader, survey->questions[i].name);

		fs_log_tie_address(reader, survey->questions[i].address, host, NULL);
		if (host)
			reader->log->unresolved--;
	}
	leave(survey);
}
