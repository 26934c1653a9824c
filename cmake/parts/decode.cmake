# These three stay in every build: the tracer uses them.
file(GLOB decode_files src/decode/*.c)
list(FILTER decode_files EXCLUDE REGEX "/(cm_reject|dump|rpcrdma)\\.c$")
fs_part(DECODE PACKAGES libpcap nettle
	FILES ${decode_files} src/cli/cmd_decode.c tests/unit/test_decode*.c)
