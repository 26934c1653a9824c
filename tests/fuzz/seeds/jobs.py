TABLE = (b"JobID|JobIDRaw|JobName|State|Start|End|NodeList|User|WorkDir|StdOut|StdErr|FailedNode\n"
         b"7_2|9|a|b|FAILED|2026-07-04T02:10:00|2026-07-04T02:55:00|gpu[01-04]|ann|/home/ann|%x-%4j-%A_%a-%N.out|%u.err|gpu02\n"
         b"7_2.0|9.0|python|OUT_OF_MEMORY|1783131000|Unknown|gpu[01-02]|||||\n"
         b"11+0|11|one|NODE_FAIL|1783131000|1783131060|gpu05|ann|/||\\%j|\n"
         b"11+1|12|two|CANCELLED by 0|1783131000|1783131060|gpu06|ann|/|||\n")
RULED = (b"$ sacct -j 7\nJobID           JobName      State        NodeList \n------------ ---------- ---------- --------------- \n"
         b"7                 train OUT_OF_ME+      gpu[01-04] \n")
SHOWN = (b"JobId=9 ArrayJobId=7 ArrayTaskId=2 JobName=a b\n   UserId=ann(1000) GroupId=ann(1000)\n   JobState=RUNNING Reason=None\n"
         b"   StartTime=2026-07-04T02:10:00 EndTime=Unknown\n   NodeList=gpu[01-04]\n"
         b"   BatchHost=gpu01\n   WorkDir=/a b\n   StdOut=%N.out\n")


def seeds(fabscope: str) -> list[bytes]:
    return [b"7_2\0" + TABLE, b"9.0\0" + TABLE, b"11\0" + TABLE, b"\0" + RULED, b"\0" + SHOWN, b"9\0" + SHOWN.replace(b"\n  ", b""),
            b'\0"JobID","NodeList","JobName"\n7,"gpu[1,3]","say ""x"""\n']
