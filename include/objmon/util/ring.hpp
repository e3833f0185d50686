// An intrusive, doubly linked list.
#pragma once

namespace objmon::detail {

/// Membership of one ring. A type that joins two rings derives from two of these.
template <class Node>
struct ring_link {  // NOLINT(bugprone-crtp-constructor-accessibility): it never casts down
  Node* ring_next = nullptr;
  Node* ring_previous = nullptr;
};

/// An intrusive list that is only a pointer to its front, so that its holder can be copied.
/// Every operation takes constant time.
template <class Node>
class ring {
 public:
  [[nodiscard]] bool empty() const noexcept { return front_ == nullptr; }

  /// These give null where there is no such node.
  [[nodiscard]] Node* front() const noexcept { return front_; }
  [[nodiscard]] Node* back() const noexcept {
    return empty() ? nullptr : link(*front_).ring_previous;
  }
  [[nodiscard]] Node* after(Node& node) const noexcept {
    return link(node).ring_next == front_ ? nullptr : link(node).ring_next;
  }
  [[nodiscard]] Node* before(Node& node) const noexcept {
    return &node == front_ ? nullptr : link(node).ring_previous;
  }

  void push_back(Node& node) noexcept {
    if (empty()) {
      link(node) = {&node, &node};
      front_ = &node;
    } else {
      insert_after(*back(), node);
    }
  }

  void push_front(Node& node) noexcept {
    push_back(node);
    front_ = &node;
  }

  void insert_after(Node& position, Node& node) noexcept {
    Node* next = link(position).ring_next;
    link(node) = {next, &position};
    link(*next).ring_previous = &node;
    link(position).ring_next = &node;
  }

  /// In front, if the position is null.
  void insert_after_or_in_front(Node* position, Node& node) noexcept {
    if (position == nullptr) {
      push_front(node);
    } else {
      insert_after(*position, node);
    }
  }

  void remove(Node& node) noexcept {
    const ring_link<Node> neighbours = link(node);
    link(*neighbours.ring_previous).ring_next = neighbours.ring_next;
    link(*neighbours.ring_next).ring_previous = neighbours.ring_previous;
    if (front_ == &node) {
      front_ = neighbours.ring_next == &node ? nullptr : neighbours.ring_next;
    }
  }

 private:
  static ring_link<Node>& link(Node& node) noexcept { return node; }

  Node* front_ = nullptr;
};

}  // namespace objmon::detail
