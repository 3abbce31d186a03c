// Linked into the static binary. glibc would otherwise load the modules that the machine's
// nsswitch.conf names, such as systemd's. Those need the machine's own glibc, and crash beside ours.
#include <nss.h>

__attribute__((constructor)) static void use_only_built_in_modules(void) {
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("passwd", "files");
}
