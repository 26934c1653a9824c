#include "model/topics.h"

#include <string.h>

#include "util/base.h"

static const char *const names[] = { [FS_TOPIC_OTHER] = "other",
#define FS_TOPIC(id, name) [FS_TOPIC_##id] = (name),
				     FS_TOPICS(FS_TOPIC)
#undef FS_TOPIC
};

const char *fs_topic_name(enum fs_topic topic)
{
	return names[topic];
}

enum fs_topic fs_topic_find(const char *name)
{
	for (enum fs_topic topic = 0; topic < FS_COUNT(names); topic++)
		if (!strcmp(names[topic], name))
			return topic;
	return FS_TOPIC_OTHER;
}
