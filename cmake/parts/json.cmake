fs_part(JSON PACKAGES jansson FILES src/source/mlxlink/json.c)
