// The order that the process has learned, in bounded memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/order/chains.hpp>
#include <objmon/order/records.hpp>
#include <objmon/order/search.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/tables/order_stamps.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/published.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// A lock as the graph knows it.
struct lock_identity {
  const void* address;
  std::uint64_t key;
  short_name name{};

  /// As if it had no name.
  explicit lock_identity(const void* lock) noexcept
      : address{lock}, key{reinterpret_cast<std::uintptr_t>(lock)} {}

  [[nodiscard]] static lock_identity of(const void* lock) noexcept {
    lock_identity found{lock};
    if (!has_part(part::names)) {
      return found;
    }
    name_table::with_cell_of(lock, [&found](name_chain&) {
      const char* text = whole_name_under_lock(found.address);
      if (text != nullptr && *text != '\0') {
        found.take_name(text);
      }
    });
    return found;
  }

  [[nodiscard]] bool is_named() const noexcept { return !name.empty(); }

 private:
  void take_name(const char* text) noexcept {
    name = shorten(text);
    for (key = 0; *text != '\0'; ++text) {
      key = extend_hash(key, static_cast<unsigned char>(*text));
    }
  }
};

class order_graph {
 public:
  static constexpr part place = part::order_graph;

  /// Runs `use` on the process's graph, under a bucket's lock, which no fork leaves locked. So it
  /// must not call malloc or the user's code.
  template <class Use>
  static void with_lock(Use use) noexcept {
    auto& graph = shared_part<order_graph>();
    bool starts_forgetting = false;
    {
      const scoped_hold hold{process().buckets[0].lock};
      const bool was_whole = graph.records_.forgotten == 0;
      if (graph.is_in_use_) {
        graph.start_over();  // This is the child of a fork that caught another thread here.
      }
      graph.is_in_use_ = true;
      arch::compiler_fence();  // Partner of a fork, whose child must see the flag if any change.
      use(graph);
      arch::compiler_fence();  // Partner of a fork, whose child must see all changes or the flag.
      graph.is_in_use_ = false;
      starts_forgetting = was_whole && graph.records_.forgotten != 0;
    }
    if (starts_forgetting) {
      platform::print_error(
          "objmon: the check of lock order has had to forget part of what it saw, and may miss an "
          "inversion. Monitors that share a monitor_name need less room\n");
    }
  }

  /// Needs no lock. It is never false for an address that has a node.
  [[nodiscard]] bool may_know(const void* lock) const noexcept {
    return node_index_[order_stamps::cell_of(lock)].get() != 0;
  }

  [[nodiscard]] const order_records& records() const noexcept { return records_; }

  void count_forgotten(std::uint32_t count) noexcept { records_.forgotten += count; }

  [[nodiscard]] bool has_edge(const lock_identity& outer, const lock_identity& inner) noexcept {
    const node_id from = find_node(outer);
    const node_id to = find_node(inner);
    return from != 0 && to != 0 && find_edge(from, to, descends(outer, inner)) != 0;
  }

  /// Returns the edge if it is new and closes a cycle.
  [[nodiscard]] edge_id add_edge(const lock_identity& outer, const site_stack& outer_site,
                                 const lock_identity& inner,
                                 const site_stack& inner_site) noexcept {
    if (records_.nodes.room() < 2 || records_.edges.room() == 0 || records_.sites.room() < 2) {
      make_room();
    }
    order_edge edge{.nodes = {use_node(outer), use_node(inner)},
                    .descends = descends(outer, inner)};
    const auto [from, to] = edge.nodes;
    if (find_edge(from, to, edge.descends) != 0) {
      return 0;
    }
    edge.sites[outer_end] = intern(outer_site);
    edge.sites[inner_end] = intern(inner_site);
    edge.is_inversion = edge.is_loop() ? find_edge(from, to, !edge.descends) != 0
                                       : comes_before(records_, to, from);
    const edge_id id = link(edge);
    return edge.is_inversion ? id : 0;
  }

  void forget(const void* lock) noexcept {
    if (const node_id id = find_node(lock_identity{lock}); id != 0) {
      remove_node(id);
    }
  }

 private:
  static constexpr std::uint8_t most_lives = 3;
  static constexpr std::uint32_t site_cells = 8192;

  [[nodiscard]] static bool descends(const lock_identity& outer,
                                     const lock_identity& inner) noexcept {
    return outer.key == inner.key && reinterpret_cast<std::uintptr_t>(inner.address) <
                                         reinterpret_cast<std::uintptr_t>(outer.address);
  }

  [[nodiscard]] node_id find_node(const lock_identity& lock) const noexcept {
    node_id id = node_index_[order_stamps::cell_of(lock.key)].get();
    while (id != 0 && records_.nodes[id].key != lock.key) {
      id = records_.nodes[id].next;
    }
    return id;
  }

  /// A node that keeps nesting in new ways, or has a name, outlasts those of short-lived monitors.
  [[nodiscard]] node_id use_node(const lock_identity& lock) noexcept {
    if (const node_id id = find_node(lock); id != 0) {
      std::uint8_t& lives = records_.nodes[id].lives;
      lives = std::min<std::uint8_t>(lives + 1, most_lives);
      return id;
    }
    published<node_id>& first = node_index_[order_stamps::cell_of(lock.key)];
    const std::uint8_t lives = lock.is_named() ? most_lives : 0;
    first.set(records_.nodes.add(
        {.key = lock.key, .name = lock.name, .next = first.get(), .lives = lives}));
    return first.get();
  }

  void remove_node(node_id id) noexcept {
    const order_node& node = records_.nodes[id];
    for (const edge_id& first : node.edges) {
      while (first != 0) {
        remove_edge(first);
      }
    }
    release_site(node.site);
    published<node_id>& first = node_index_[order_stamps::cell_of(node.key)];
    first.set(without(records_.nodes, first.get(), id));
    records_.nodes.remove(id);
  }

  /// Takes a record out of a cell of an index, and returns the cell's new first.
  template <class Pool>
  [[nodiscard]] static std::uint32_t without(Pool& pool, std::uint32_t first,
                                             std::uint32_t id) noexcept {
    std::uint32_t* link = &first;
    while (*link != id) {
      link = &pool[*link].next;
    }
    *link = pool[id].next;
    return first;
  }

  [[nodiscard]] edge_id& edge_cell(node_id from, node_id to) noexcept {
    return edge_index_[order_stamps::cell_of(extend_hash(std::uint64_t{from} << 32, to))];
  }

  [[nodiscard]] edge_id find_edge(node_id from, node_id to, bool descending) noexcept {
    for (edge_id id = edge_cell(from, to); id != 0; id = records_.edges[id].next) {
      const order_edge& edge = records_.edges[id];
      if (edge.nodes[outer_end] == from && edge.nodes[inner_end] == to &&
          edge.descends == descending) {
        return id;
      }
    }
    return 0;
  }

  edge_id link(const order_edge& added) noexcept {
    const edge_id id = records_.edges.add(added);
    order_edge& edge = records_.edges[id];
    edge_id& cell = edge_cell(edge.nodes[outer_end], edge.nodes[inner_end]);
    edge.next = cell;
    cell = id;
    for (const std::size_t end : {outer_end, inner_end}) {
      order_node& node = records_.nodes[edge.nodes[end]];
      edge.later[end] = node.edges[end];
      if (edge.later[end] != 0) {
        records_.edges[edge.later[end]].earlier[end] = id;
      }
      node.edges[end] = id;
      retain_site(edge.sites[end]);
      if (node.site == 0) {
        node.site = edge.sites[end];
        retain_site(node.site);
      }
    }
    return id;
  }

  void remove_edge(edge_id id) noexcept {
    const order_edge& edge = records_.edges[id];
    edge_id& cell = edge_cell(edge.nodes[outer_end], edge.nodes[inner_end]);
    cell = without(records_.edges, cell, id);
    for (const std::size_t end : {outer_end, inner_end}) {
      release_site(edge.sites[end]);
      if (edge.later[end] != 0) {
        records_.edges[edge.later[end]].earlier[end] = edge.earlier[end];
      }
      if (edge.earlier[end] != 0) {
        records_.edges[edge.earlier[end]].later[end] = edge.later[end];
      } else {
        records_.nodes[edge.nodes[end]].edges[end] = edge.later[end];
      }
    }
    records_.edges.remove(id);
  }

  void retain_site(site_id id) noexcept { used_sites_ += records_.sites[id].uses++ == 0 ? 1U : 0U; }
  void release_site(site_id id) noexcept {
    used_sites_ -= --records_.sites[id].uses == 0 ? 1U : 0U;
  }

  [[nodiscard]] site_id intern(const site_stack& site) noexcept {
    const std::uint64_t hash = site.hash();
    site_id& first = site_index_[hash % site_cells];
    for (site_id id = first; id != 0; id = records_.sites[id].next) {
      if (records_.sites[id].hash == hash) {
        return id;
      }
    }
    stored_site added{site};
    added.next = first;
    first = records_.sites.add(added);
    return first;
  }

  /// Frees a quarter of each kind of record. No destructor says which monitors are gone, so
  /// it goes round like a clock. A monitor that is still in use is learned again.
  void make_room() noexcept {
    auto& nodes = records_.nodes;
    auto& edges = records_.edges;
    auto& sites = records_.sites;
    while (nodes.room() < nodes.capacity / 4 || edges.room() < edges.capacity / 4 ||
           sites.capacity - used_sites_ < sites.capacity / 4) {
      hand_ = hand_ % nodes.last_id() + 1;
      if (order_node& node = nodes[hand_]; node.is_live && node.lives-- == 0) {
        remove_node(hand_);
        count_forgotten(1);
      }
    }
    sites.for_each([&](site_id id, const stored_site& site) {
      if (site.uses == 0) {
        site_id& first = site_index_[site.hash % site_cells];
        first = without(sites, first, id);
        sites.remove(id);
      }
    });
    shared_part<checked_chains>().clear();
  }

  void start_over() noexcept {
    count_forgotten(records_.nodes.size());
    records_.nodes.clear();
    records_.edges.clear();
    records_.sites.clear();
    used_sites_ = 0;
    for (published<node_id>& first : node_index_) {
      first.set(0);
    }
    std::ranges::fill(edge_index_, 0);
    std::ranges::fill(site_index_, 0);
    shared_part<checked_chains>().clear();
  }

  bool is_in_use_ = false;
  node_id hand_ = 0;
  std::uint32_t used_sites_ = 0;
  fixed_array<published<node_id>, order_stamps::cell_count> node_index_;
  fixed_array<edge_id, order_stamps::cell_count> edge_index_{};
  fixed_array<site_id, site_cells> site_index_{};
  order_records records_;
};

/// A copy of the graph on the port's pages, which can be read at leisure.
class order_copy {
 public:
  order_copy() = default;
  order_copy(const order_copy&) = delete;
  order_copy& operator=(const order_copy&) = delete;
  ~order_copy() {
    if (auto* records = find_created<order_records>(place_)) {
      platform::deallocate(records, sizeof(order_records));
    }
  }

  /// Under the graph's lock.
  void take(const order_graph& graph) noexcept { records().copy_from(graph.records()); }

  /// Takes the lock.
  order_records& take() noexcept {
    order_graph::with_lock([this](const order_graph& graph) { take(graph); });
    return records();
  }

  [[nodiscard]] order_records& records() noexcept { return part_at<order_records>(place_); }

 private:
  arch::atomic<void*> place_{};
};

}  // namespace objmon::detail
