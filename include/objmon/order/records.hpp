// The records of the learned order: a node for each lock, and an edge for each pair that has
// nested.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/order/site.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/record_pool.hpp>

namespace objmon::detail {

// Zero is none.
using node_id = std::uint32_t;
using edge_id = std::uint32_t;
using site_id = std::uint32_t;

/// The ends of an edge. They index the arrays below.
inline constexpr std::size_t outer_end = 0;
inline constexpr std::size_t inner_end = 1;

/// One monitor with no name, or all the monitors of one name.
struct order_node {
  std::uint64_t key = 0;  ///< The address, or a hash of the whole name.
  short_name name{};
  node_id next = 0;                 ///< In its cell of the index.
  fixed_array<edge_id, 2> edges{};  ///< The first edge of which it is that end.
  site_id site = 0;                 ///< Where it was taken when it first nested.
  std::uint8_t lives = 0;           ///< How many passes of eviction it will survive.
  bool is_live = true;

  /// What a search has noted, for each of its two directions.
  struct visit {
    std::uint32_t search = 0;
    edge_id reached_by = 0;
    node_id next_in_queue = 0;
  };
  fixed_array<visit, 2> visits{};

  [[nodiscard]] const void* address() const noexcept {
    return reinterpret_cast<const void*>(static_cast<std::uintptr_t>(key));
  }
};

/// A thread was ready to block on the inner lock while it held the outer one.
struct order_edge {
  fixed_array<node_id, 2> nodes{};
  fixed_array<site_id, 2> sites{};
  /// For each end, the links in the list of that node's edges.
  fixed_array<edge_id, 2> later{};
  fixed_array<edge_id, 2> earlier{};
  edge_id next = 0;  ///< In its cell of the index.
  /// Only for two monitors of one name: the inner one had the lower address.
  bool descends = false;
  /// It closed a cycle and was reported. The other edges have no cycle but loops.
  bool is_inversion = false;
  bool is_live = true;

  [[nodiscard]] bool is_loop() const noexcept { return nodes[outer_end] == nodes[inner_end]; }
  [[nodiscard]] bool orders_nodes() const noexcept { return !is_inversion && !is_loop(); }
};

struct order_records {
  record_pool<order_node, 32'768> nodes;
  record_pool<order_edge, 131'072> edges;
  record_pool<stored_site, 32'768> sites;
  /// How many locks and holds were dropped for lack of room.
  std::uint64_t forgotten = 0;
  std::uint32_t searches = 0;

  void copy_from(const order_records& other) noexcept {
    nodes.copy_from(other.nodes);
    edges.copy_from(other.edges);
    sites.copy_from(other.sites);
    forgotten = other.forgotten;
    searches = other.searches;
  }

  /// Visits the edges of which the node is that end.
  template <class Visit>
  void for_each_edge(node_id node, std::size_t end, Visit visit) const {
    for (edge_id id = nodes[node].edges[end]; id != 0; id = edges[id].later[end]) {
      visit(edges[id]);
    }
  }
};

}  // namespace objmon::detail
