// Writes to itself through libfabric, breaking the one rule that its argument names, to show that
// strict_fabric.c catches it. With any other argument it breaks none.
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(call)                                 \
    do {                                            \
        if (call) {                                 \
            fprintf(stderr, "failed: %s\n", #call); \
            exit(1);                                \
        }                                           \
    } while (0)

enum { HALF = 128 << 10 };

static const char *mistake;
static struct fid_domain *domain;
static struct fid_cq *queue;
static struct fid_ep *endpoint;
static fi_addr_t self;

static bool makes(const char *name) { return !strcmp(mistake, name); }

static void open_endpoint(void) {
    struct fi_info *hints = fi_allocinfo(), *info;
    hints->caps = FI_MSG | FI_RMA;
    hints->mode = makes("short context") ? FI_CONTEXT : FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                  (makes("missing mode") ? 0 : FI_MR_ENDPOINT);
    CHECK(fi_getinfo(FI_VERSION(1, 11), "127.0.0.1", NULL, FI_SOURCE, hints, &info));
    struct fid_fabric *fabric;
    struct fid_av *table;
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_domain(fabric, info, &domain, NULL));
    CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_MSG}, &queue, NULL));
    CHECK(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &table, NULL));
    CHECK(fi_endpoint(domain, info, &endpoint, NULL));
    CHECK(fi_ep_bind(endpoint, &table->fid, 0));
    CHECK(fi_ep_bind(endpoint, &queue->fid, FI_SEND | FI_RECV));
    CHECK(fi_enable(endpoint));
    uint64_t address[32];
    CHECK(fi_getname(&endpoint->fid, address, &(size_t){sizeof address}));
    CHECK(fi_av_insert(table, address, 1, &self, 0, NULL) != 1);
}

static struct fid_mr *open_region(char *start, uint64_t access) {
    struct fid_mr *region;
    CHECK(fi_mr_reg(domain, start, HALF, access, 0, 0, 0, &region, NULL));
    if (!makes("not bound")) CHECK(fi_mr_bind(region, &endpoint->fid, 0));
    return region;
}

static void write_when_accepted(const struct fi_msg_rma *rma) {
    ssize_t code;
    while ((code = fi_writemsg(endpoint, rma, makes("weak write") ? 0 : FI_DELIVERY_COMPLETE))) {
        CHECK(code != -FI_EAGAIN);
        fi_cq_read(queue, NULL, 0);
    }
}

int main(int argc, char **argv) {
    CHECK(argc != 2);
    mistake = argv[1];
    open_endpoint();
    char *from = mmap(NULL, 2 * HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *to = from + HALF;
    strcpy(from, "written");
    if (makes("read-only")) CHECK(mprotect(from, HALF, PROT_READ));
    if (makes("unmapped")) CHECK(munmap(to + HALF / 2, HALF / 2));

    struct fid_mr *source = open_region(from, makes("no right") ? FI_READ : FI_WRITE);
    struct fid_mr *target = open_region(to, FI_REMOTE_WRITE);
    uint64_t early_key = fi_mr_key(target);
    if (!makes("not enabled")) CHECK(fi_mr_enable(source));
    CHECK(fi_mr_enable(target));

    size_t bytes = makes("too long") ? HALF : 8;
    struct iovec local = {makes("outside") ? to - 4 : from, bytes};
    void *descriptor = makes("no descriptor") ? NULL : fi_mr_desc(source);
    struct fi_rma_iov remote = {makes("offset") ? 0 : (uintptr_t)to, bytes,
                                makes("early key") ? early_key : fi_mr_key(target)};
    struct fi_context2 context;
    struct fi_msg_rma rma = {&local, &descriptor, 1, self + makes("unknown peer"), &remote, 1,
                             makes("no context") ? NULL : &context, 0};
    if (makes("stale descriptor")) CHECK(fi_close(&source->fid));
    write_when_accepted(&rma);
    if (makes("shared context")) write_when_accepted(&rma);
    if (makes("changed context")) context.internal[7] = NULL;
    if (makes("closed in use")) CHECK(fi_close(&source->fid));

    struct fi_cq_msg_entry entry;
    ssize_t code;
    while ((code = fi_cq_read(queue, &entry, 1)) != 1) CHECK(code != -FI_EAGAIN);
    puts(to);
}
