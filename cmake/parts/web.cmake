# Embeds the page. It is built from web/src by scripts/build-web and committed, so that building
# the program needs no Node.js.
set(page ${PROJECT_SOURCE_DIR}/web/dist/page.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} page_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," page_bytes "${page_bytes}")
file(CONFIGURE OUTPUT generated/page.inc CONTENT "${page_bytes}\n")
